from hornbeam import TreeClassifier, TreeRegressor

TABLE = {"x": [1, 2, 8, 9, None, 9], "colour": ["red", "red", "red", "red", "red", "blue"]}


def test_a_tree_shows_names_rows_shares_and_where_the_unknown_goes():
    model = TreeClassifier(prune=None).fit(TABLE, [0, 0, 1, 1, 0, 0])
    assert model.to_text().splitlines() == [
        "y  (6 rows; 0: 67%, 1: 33%)",
        "|-- x <= 5 or missing -> 0  (3 rows; 0: 100%)",
        "`-- x > 5  (3 rows; 1: 67%, 0: 33%)",
        "    |-- colour = blue -> 0  (1 row; 0: 100%)",
        "    `-- colour = red * -> 1  (2 rows; 1: 100%)",
        "",
        "* also takes a missing cell or a new category, where training met none",
    ]


def test_a_depth_limit_shows_that_more_follows():
    model = TreeRegressor(prune=None).fit(TABLE, [0, 0, 3, 3, 0, 1.5])
    assert model.to_text(max_depth=1).splitlines() == [
        "y  (6 rows; value 1.25)",
        "|-- x <= 5 or missing -> 0  (3 rows)",
        "`-- x > 5 ...  (3 rows; value 2.5)",
    ]

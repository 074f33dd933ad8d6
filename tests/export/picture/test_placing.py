from importlib.resources import files
from itertools import pairwise

import numpy as np
import pytest

from hornbeam.export.picture.placing import place

GAP = 10


def random_boxes(seed):
    rng = np.random.default_rng(seed)
    children, n_boxes = [], 1
    while len(children) < n_boxes:
        n_children = int(rng.choice([0, 0, 2, 2, 5])) if 1 < n_boxes < 120 else 3 * (n_boxes == 1)
        children.append(list(range(n_boxes, n_boxes + n_children)))
        n_boxes += n_children
    return children, rng.uniform(5, 200, n_boxes).tolist()


@pytest.mark.parametrize("seed", range(20))
def test_boxes_keep_their_order_and_distance_under_a_centred_parent(seed):
    children, breadths = random_boxes(seed)
    centres = place(children, breadths, GAP)
    level, gaps = [0], []
    while level := [child for box in level for child in children[box]]:
        gaps += [
            centres[b] - centres[a] - (breadths[a] + breadths[b]) / 2 for a, b in pairwise(level)
        ]
    assert min(gaps) == pytest.approx(GAP)
    for box, family in enumerate(children):
        if family:
            assert centres[box] == pytest.approx((centres[family[0]] + centres[family[-1]]) / 2)


def test_a_leaf_sits_over_its_sibling_s_children():
    assert place([[1, 2], [], [3, 4], [], []], [10] * 5, GAP) == [0, -10, 10, 0, 20]


def test_the_report_places_boxes_as_the_pictures_do(tab):
    page = files("hornbeam.export.report") / "page"
    source = "".join((page / name).read_text("utf-8") for name in ("basics.js", "placing.js"))
    for seed in range(20):
        given = [*random_boxes(seed), GAP]
        placed = tab.evaluate(f"(given) => {{ {source}; return place(...given); }}", given)
        assert placed == pytest.approx(place(*given))

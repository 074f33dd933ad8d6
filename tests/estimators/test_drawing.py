from base64 import b64encode

import pytest
from sklearn.exceptions import NotFittedError

from hornbeam import TreeClassifier
from hornbeam.errors import InputError
from tests.reference.awkward_trees import customers


def test_a_notebook_shows_the_tree_once_it_is_fitted():
    fitted = customers()[0]
    picture = b64encode(fitted.to_svg().encode()).decode()
    assert picture in fitted._repr_mimebundle_()["text/html"]
    assert picture in fitted._repr_html_()
    assert "TreeClassifier" in TreeClassifier()._repr_html_()


@pytest.mark.parametrize("method", ["to_svg", "to_png", "to_dot", "to_html"])
def test_drawing_needs_a_fit(method):
    with pytest.raises(NotFittedError):
        getattr(TreeClassifier(), method)()


def test_the_report_has_sizes_even_if_the_fit_did_not_prune():
    assert 'id="curve"' in customers(prune=None)[0].to_html()


def test_held_out_rows_need_their_labels():
    fitted, _, (X, _) = customers()
    with pytest.raises(InputError, match="both X and y"):
        fitted.to_html(X)

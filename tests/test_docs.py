"""Runs the ```python blocks of each page, top to bottom. Blocks fenced as ```py are not run."""

import re
import shutil
from pathlib import Path

import pytest

from hornbeam import TreeClassifier, TreeRegressor

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
TEXTS = {
    page: page.read_text("utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}


@pytest.mark.parametrize(
    "page", [page for page, text in TEXTS.items() if BLOCK.search(text)], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for block in BLOCK.finditer(TEXTS[page]):
        # Blank lines make a traceback point at the right line of the page.
        padding = "\n" * TEXTS[page].count("\n", 0, block.start(1))
        exec(compile(padding + block[1], str(page), "exec"), names)


@pytest.mark.parametrize("estimator", [TreeClassifier, TreeRegressor])
def test_the_reference_names_every_parameter_method_and_attribute(estimator):
    own = [vars(base) for base in estimator.__mro__ if base.__module__.startswith("hornbeam")]
    names = {*estimator().get_params(), *(name for members in own for name in members)}
    public = [name for name in names if not name.startswith("_") and not name.endswith("_request")]
    text = TEXTS[ROOT / "docs" / "python.md"]
    assert [name for name in public if not re.search(rf"`{name}\b", text)] == []

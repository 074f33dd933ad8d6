import os
import subprocess
import sys

from hornbeam.cli import compile

LARGE_FITS = """
import numpy as np, hornbeam
X = np.random.default_rng(0).random((300_000, 8))
hornbeam.TreeClassifier(max_depth=2, n_jobs=2).fit(X, X[:, 0] + X[:, 1] > 1)
hornbeam.TreeRegressor(max_depth=2, n_jobs=2).fit(X, X[:, 0])
"""


def test_after_compiling_a_later_process_has_nothing_to_compile(hornbeam):
    assert hornbeam("compile --defaults").err.endswith("Done.\n")
    fit = ["-m", "hornbeam", "fit", "penguins.csv", "-t"]
    for arguments in ([*fit, "species"], [*fit, "body_mass_g"], ["-c", LARGE_FITS]):
        done = subprocess.run(
            [sys.executable, *arguments],
            env=os.environ | {"HORNBEAM_ALWAYS_COMPILE": "1"},
            capture_output=True,
            text=True,
            check=True,
        )
        assert "compiling" not in done.stderr


def test_compiling_is_refused_where_nothing_can_be_kept(hornbeam, monkeypatch):
    monkeypatch.setattr(compile, "can_cache", lambda: False)
    assert "NUMBA_CACHE_DIR" in hornbeam("compile", status=1).err

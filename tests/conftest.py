from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public tables beside the checkout. Tests that need it skip without it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared/data is absent")
    return folder

import os
import stat

import pytest

from hornbeam.errors import InputError
from hornbeam.outputs import replacing, write_file


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")

    def fail_half_way():
        with replacing(path) as draft:
            draft.write_text("half")
            raise OSError(28, "No space left on device")

    with pytest.raises(InputError, match=r"out\.csv: No space left"):
        fail_half_way()
    assert path.read_text() == "old"
    assert os.listdir(tmp_path) == ["out.csv"]


def test_replacing_keeps_permissions_and_links(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_text("old")
    real.chmod(0o600)
    link.symlink_to(real)
    write_file(link, "né")
    assert link.is_symlink()
    assert real.read_bytes() == "né".encode()
    assert stat.S_IMODE(real.stat().st_mode) == 0o600


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_an_input_is_never_overwritten(tmp_path, link):
    source = output = tmp_path / "in.csv"
    source.write_text("rows")
    if link:
        link(source, output := tmp_path / "other.csv")
    with pytest.raises(InputError, match="would overwrite the input"):
        write_file(output, "new", [None, source])
    assert source.read_text() == "rows"


def test_unwritable_places_are_named(tmp_path):
    with pytest.raises(InputError, match="it is a folder"):
        write_file(tmp_path, "")
    with pytest.raises(InputError, match="there is no folder"):
        write_file(tmp_path / "absent" / "out", "")


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    write_file(pipe, "rows")
    assert os.read(reader, 10) == b"rows"
    os.close(reader)
    assert pipe.is_fifo()

"""Writes files whole or not at all, and never over an input."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from hornbeam.errors import InputError

PathLike = str | os.PathLike[str]

_TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".xlsx", ".xls")
_scratch_folders: set[str] = set()


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A private folder that is removed afterwards, or by `remove_scratch_folders`."""
    folder = tempfile.mkdtemp(prefix=".hornbeam-", dir=parent)
    _scratch_folders.add(folder)
    try:
        yield Path(folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        _scratch_folders.discard(folder)


def remove_scratch_folders() -> None:
    """For a process that is about to end without unwinding."""
    for folder in list(_scratch_folders):
        shutil.rmtree(folder, ignore_errors=True)


def check_output(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuses a path that cannot be written or is one of `inputs`. Call it before long work.

    The input "-" is standard input, which may be redirected from the same file.
    """
    target = Path(os.path.realpath(path))
    if os.path.isdir(target):
        raise InputError(f"Cannot write {path}: it is a folder.")
    for source in filter(None, inputs):
        if _same_file(path, source):
            name = "on standard input" if str(source) == "-" else source
            raise InputError(f"Writing {path} would overwrite the input {name}.")
    if os.path.exists(path) and not os.access(path, os.W_OK):
        raise InputError(f"Cannot write {path}: the file is read-only.")
    if _is_stream(path):
        return
    if not os.path.isdir(target.parent):
        raise InputError(f"Cannot write {path}: there is no folder {Path(path).parent}.")
    if not os.access(target.parent, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write {path}: the folder {target.parent} is read-only.")


def check_not_table(path: PathLike, example: str) -> None:
    """A model or a page under a table's name is a slip, which could destroy that table."""
    if Path(os.fspath(path).lower().removesuffix(".gz")).suffix in _TABLE_SUFFIXES:
        raise InputError(f"{path} is a name for a table. Choose one such as {example}.")


@contextmanager
def replacing(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> Iterator[Path]:
    """Yields a draft to write, which becomes `path` only if the block ends without an error."""
    check_output(path, inputs)
    target = Path(os.path.realpath(path))
    try:
        with scratch_folder(None if _is_stream(path) else target.parent) as folder:
            draft = folder / "draft"
            yield draft
            with draft.open("r+b") as written:
                if _is_stream(path):
                    with open(path, "ab") as stream:
                        shutil.copyfileobj(written, stream)
                    return
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def write_file(
    path: PathLike, content: str | bytes, inputs: Iterable[PathLike | None] = ()
) -> None:
    with replacing(path, inputs) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


def _same_file(path: PathLike, source: PathLike) -> bool:
    try:
        status = os.stat(0 if str(source) == "-" else source)
        return os.path.isfile(path) and os.path.samestat(os.stat(path), status)
    except OSError:
        return os.path.realpath(path) == os.path.realpath(source)


def _is_stream(path: PathLike) -> bool:
    """Devices, pipes and open descriptors are written to, as a rename would replace them."""
    is_descriptor = os.path.abspath(path).startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/"))
    return is_descriptor or (os.path.exists(path) and not os.path.isfile(path))

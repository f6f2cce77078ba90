"""Writing files and folders so that a crash leaves the old version or the new one, never a part of either."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kerasplaus.errors import KerasplausError


def require_writable(folder: Path) -> None:
    """Make `folder` and prove that a file can be written in it, before any long work depends on that."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(b"?")
    except OSError as error:
        cause = "it is a file" if folder.is_file() else error.strerror
        raise KerasplausError(f"{folder}: cannot write in this folder ({cause}). Choose another place.") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write a file or folder at. It takes the place of `path` only if the block succeeds."""
    if path.exists() and not (path.is_file() or path.is_dir()):  # a pipe or a device cannot be swapped
        yield path
        return
    target = path.resolve()
    draft = target.with_name(f".draft-{target.name}")
    _remove(draft)
    try:
        yield draft
        for file in [draft, *draft.rglob("*")]:
            if file.is_file():
                with file.open("r+b") as written:
                    os.fsync(written.fileno())
        if draft.is_dir() and target.is_dir():
            _swap_folders(draft, target)
        else:
            draft.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise KerasplausError(
            f"{path}: cannot write ({error.strerror or error}). Free some space or choose another place."
        ) from error
    finally:
        _remove(draft)


def recover(folder: Path) -> None:
    """Put back a folder that a kill caught between the two renames of its replacement."""
    folder = folder.resolve()
    if not folder.exists() and _set_aside(folder).is_dir():
        _set_aside(folder).rename(folder)


def _set_aside(folder: Path) -> Path:
    return folder.with_name(f".replaced-{folder.name}")


def _swap_folders(draft: Path, target: Path) -> None:
    _remove(_set_aside(target))
    target.rename(_set_aside(target))
    try:
        draft.rename(target)
    finally:
        recover(target)
    _remove(_set_aside(target))


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    elif path.exists():
        path.unlink()

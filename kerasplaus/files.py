"""Writing files and folders so that nothing is lost.

Nothing that exists is replaced without `overwrite`, and no file that we did not write is deleted. A crash leaves the
old version or the new one, never a part of either.
"""

import hashlib
import json
import logging
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import filelock

from kerasplaus.errors import KerasplausError

log = logging.getLogger(__name__)

_LOCK, _DRAFT, _READY, _OUTDATED = (f".kerasplaus-{name}" for name in ("lock", "draft", "ready", "outdated"))
WRITTEN = ".kerasplaus-written.json"  # in a folder of results: the hash of each file that its run wrote


def require_local(path: Path) -> None:
    """`Path` would take gs://bucket/model for a folder named `gs:`, and write there. One letter is a Windows drive."""
    if address := re.match(r"([A-Za-z][A-Za-z0-9+.-]+):(/|$)", path.as_posix()):
        raise KerasplausError(
            f"{address[1]}://…: this is a storage address, and kerasplaus writes only to local folders. "
            "Write to one, and copy the result there."
        )


def require_writable(folder: Path) -> None:
    """Make `folder` and prove that a file can be written in it, before any long work depends on that."""
    require_local(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(b"?")
    except OSError as error:
        cause = "it is a file" if folder.is_file() else error.strerror
        raise KerasplausError(f"{folder}: cannot write in this folder ({cause}). Choose another place.") from error


def require_apart(inputs: Iterable[object], outputs: Iterable[Path]) -> None:
    """No command writes over what it reads, under any name or link. `-` is standard input."""
    read = []
    for source in inputs:
        with suppress(OSError, ValueError):  # a built-in name, a file that is not there, or an input with no descriptor
            if isinstance(source, str | Path):
                read.append(os.fstat(sys.stdin.fileno()) if source == "-" else Path(source).expanduser().stat())
    for path in outputs:
        if path.is_file() and any(os.path.samestat(path.stat(), each) for each in read):
            raise KerasplausError(f"{path}: --out would replace the input. Choose another place, or move the input.")


def require_unused(paths: Iterable[Path], *, overwrite: bool) -> None:
    """Refuse to write where something is. Call it before any slow work. A pipe or a device loses nothing."""
    for path in paths:
        if path.is_dir():
            raise KerasplausError(f"{path}: this is a folder, and a file is to go there. Choose another place.")
        if path.is_file() and not overwrite:
            raise KerasplausError(f"{path} already exists. Choose another place, or replace it with --overwrite.")


@contextmanager
def writing_in(folder: Path, *, wait: bool = False) -> Iterator[None]:
    """Be the one run that writes in `folder`."""
    require_writable(folder)
    with _locked(folder / _LOCK, folder, wait=wait):
        yield


@contextmanager
def writing_file(path: Path, *, overwrite: bool) -> Iterator[Path]:
    """Be the one run that writes the file that a user named. The block may be slow: it gets the draft to fill."""
    require_local(path)
    with ExitStack() as held:
        if not _is_stream(path):
            target = path.resolve()
            require_writable(target.parent)
            held.enter_context(_locked(target.with_name(f"{_LOCK}-{target.name}"), path))
        require_unused([path], overwrite=overwrite)
        with replacing(path) as draft:
            yield draft
            require_unused([path], overwrite=overwrite)  # another program may have put one there since


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write a file of our own at. It takes the place of `path` only if the block succeeds."""
    require_local(path)
    if _is_stream(path):  # it cannot be swapped
        yield path
        return
    target = path.resolve()
    with _drafting(target.with_name(f"{_DRAFT}-{target.name}"), path) as draft:
        yield draft
        _flush(draft)
        draft.replace(target)


@contextmanager
def publishing_results(folder: Path, *, keys: Sequence[str], possible: Sequence[str]) -> Iterator[Path]:
    """As `publishing`, for a run that writes only some of the `possible` files.

    Those that the run before it wrote, and nobody changed since, are removed, so that they do not pass for this run's.
    """
    finish_publishing(folder, keys=keys)
    earlier = _unchanged(folder)
    with publishing(folder, keys=keys, outdated=earlier) as draft:
        yield draft
        hashes = {file.relative_to(draft).as_posix(): _hash(file) for file in sorted(_files(draft))}
        (draft / WRITTEN).write_text(json.dumps(hashes, indent=2) + "\n", encoding="utf-8")
    if others := [name for name in possible if name not in hashes and (folder / name).exists()]:
        log.warning(f"{folder}: not of this run, and left as they were: {', '.join(others)}.")


@contextmanager
def publishing(folder: Path, *, keys: Sequence[str], outdated: Sequence[str] = ()) -> Iterator[Path]:
    """Yield an empty folder to write in. If the block succeeds, its files join `folder` or replace their namesakes.

    The user's other files in `folder` stay. `keys` are the files without which no reader accepts the folder: they are
    removed first and arrive last, so a mix of old and new files never passes for whole. `outdated` files are removed.
    """
    with _drafting(folder / _DRAFT, folder) as draft:
        finish_publishing(folder, keys=keys)
        draft.mkdir(parents=True)
        yield draft
        (draft / _OUTDATED).write_text("\n".join(outdated), encoding="utf-8")
        for file in _files(draft):
            _flush(file)
        draft.rename(folder / _READY)
        finish_publishing(folder, keys=keys)


def finish_publishing(folder: Path, *, keys: Sequence[str]) -> None:
    """Move a complete draft into place. Readers call this too, in case a kill interrupted the move."""
    ready = folder / _READY
    if not ready.is_dir():
        return
    for key in keys:
        if (ready / key).exists():
            (folder / key).unlink(missing_ok=True)
    if (outdated := ready / _OUTDATED).exists():
        for name in outdated.read_text(encoding="utf-8").splitlines():
            if (folder / name).parent.resolve().is_relative_to(folder.resolve()):
                (folder / name).unlink(missing_ok=True)
        outdated.unlink()
    for file in sorted(_files(ready), key=lambda file: (file.name in keys, file)):
        target = folder / file.relative_to(ready)
        target.parent.mkdir(exist_ok=True)
        file.replace(target)
    shutil.rmtree(ready)


@contextmanager
def _locked(path: Path, shown: Path, *, wait: bool = False) -> Iterator[None]:
    """The system frees the lock of a run that is killed."""
    lock = filelock.FileLock(path, blocking=wait)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise KerasplausError(f"{shown}: another run is writing here. Wait for it, or choose another --out.") from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows cannot remove an open file, and filelock does it there
            path.unlink()
        lock.release()


@contextmanager
def _drafting(draft: Path, shown: Path) -> Iterator[Path]:
    try:
        _remove(draft)
        yield draft
    except BrokenPipeError:
        raise
    except OSError as error:
        raise KerasplausError(
            f"{shown}: cannot write ({error.strerror or error}). Free some space or choose another place."
        ) from error
    finally:
        with suppress(OSError):
            _remove(draft)


def _unchanged(folder: Path) -> list[str]:
    """The files that are still as the folder's last run wrote them. If its list cannot be read, none."""
    try:
        written = json.loads((folder / WRITTEN).read_bytes())
        return [name for name, then in written.items() if (folder / name).is_file() and _hash(folder / name) == then]
    except (OSError, ValueError, AttributeError):
        return []


def _hash(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _is_stream(path: Path) -> bool:
    return path.exists() and not (path.is_file() or path.is_dir())


def _files(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file()]


def _flush(file: Path) -> None:
    with file.open("r+b") as written:
        os.fsync(written.fileno())


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    elif path.exists():
        path.unlink()

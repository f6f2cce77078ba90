"""The check that an interrupted `fit` or `score` goes on as it began."""

from collections.abc import Mapping
from pathlib import Path

from kerasplaus.errors import KerasplausError, printable


def require_same_run(stored: Mapping[str, object], asked: Mapping[str, object], folder: Path) -> None:
    """Refuse to resume with anything changed."""
    changes = [
        f"{key} was {stored.get(key)} and is now {asked.get(key)}"
        for key in {**stored, **asked}
        if stored.get(key) != asked.get(key)
    ]
    if changes:
        raise cannot_resume(folder, printable("; ".join(changes)))


def cannot_resume(folder: Path, cause: str) -> KerasplausError:
    advice = "Repeat the first command, or start again with --overwrite in place of --resume."
    return KerasplausError(f"{folder}: cannot resume, because {cause}. {advice}")


def unfinished(folder: Path) -> KerasplausError:
    return KerasplausError(
        f"{folder} holds an unfinished run. Continue it with --resume, or start again with --overwrite."
    )

"""Fetching a file once into the cache. A file gets its name there only when it is whole and checked."""

import hashlib
import logging
import os
import sys
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

from kerasplaus.errors import KerasplausError

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 30.0
RETRIES = 2
_HUB = "https://huggingface.co"


@dataclass(frozen=True)
class RemoteFile:
    """A file to download. Without a known hash, a zip's own checksums are tested, and any other file's size."""

    url: str
    max_bytes: int
    sha256: str | None = None
    git_blob: str | None = None  # the id that git gives the file's content, which GitHub lists without a download

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    @property
    def address(self) -> str:
        """`HF_ENDPOINT` names a mirror of huggingface.co."""
        mirror = os.environ.get("HF_ENDPOINT", "").rstrip("/") or _HUB
        return mirror + self.url.removeprefix(_HUB) if self.url.startswith(_HUB) else self.url

    @property
    def folder(self) -> str:
        """Its folder in the cache. Files of one name from different places get different ones."""
        return hashlib.sha256(self.url.rpartition("/")[0].encode()).hexdigest()[:12]

    @property
    def is_unhashed_zip(self) -> bool:
        return self.sha256 is None and self.git_blob is None and self.name.endswith(".zip")


def cache_folder() -> Path:
    """`$KERASPLAUS_CACHE`, or `kerasplaus` in `$XDG_CACHE_HOME` or `~/.cache`."""
    if chosen := os.environ.get("KERASPLAUS_CACHE"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kerasplaus"


def fetch(remote: RemoteFile, *, advice: str) -> Path:
    """The file's path in the cache. `advice` ends the error for a failed download: how to do without it.

    A copy at the top of the cache, where people put it by hand, is used too.
    """
    import requests  # slow to import, and most commands download nothing

    cache = cache_folder()
    path = cache / remote.folder / remote.name
    try:
        for copy in filter(Path.is_file, [path, cache / remote.name]):
            # Unpacking a large zip takes a minute, and its reader tests the checksum again anyway.
            if zipfile.is_zipfile(copy) if remote.is_unhashed_zip else _is_intact(remote, copy):
                return copy
            logger.warning("%s is damaged, or is another file of that name, so it is not used.", copy)
            if copy == path:
                path.unlink(missing_ok=True)
        _download(remote, path.parent)
    except (requests.RequestException, ValueError) as error:
        raise KerasplausError(f"{remote.address}: cannot download ({_cause(error)}). {advice}") from error
    except OSError as error:
        raise KerasplausError(
            f"{cache}: cannot use this cache folder ({error.strerror or error}). "
            "Free some space, or set KERASPLAUS_CACHE to another folder."
        ) from error
    return path


def fetch_all(remotes: list[RemoteFile]) -> list[Path]:
    """The files of one split of a corpus."""
    names = " and ".join(remote.name for remote in remotes)
    return [fetch(each, advice=f"Try again, or get {names} another way into {cache_folder()}") for each in remotes]


def _download(remote: RemoteFile, folder: Path) -> None:
    import pooch

    def download_and_check(url: str, draft: str, files: pooch.Pooch) -> None:
        """The check is ours, since pooch knows neither git's ids nor a zip's checksums."""
        Path(draft).unlink()  # pooch makes it private, and a cache may be shared
        is_watched = (sys.stderr is not None and sys.stderr.isatty()) or "ipykernel" in sys.modules
        pooch.HTTPDownloader(progressbar=is_watched, chunk_size=2**16, timeout=TIMEOUT_SECONDS)(url, draft, files)
        if not _is_intact(remote, Path(draft)):
            raise ValueError("what came is corrupt: its checksum is wrong")

    files = pooch.Pooch(folder, "", {remote.name: None}, {remote.name: remote.address}, retry_if_failed=RETRIES)
    files.fetch(remote.name, downloader=download_and_check)


def _is_intact(remote: RemoteFile, path: Path) -> bool:
    size = path.stat().st_size
    with path.open("rb") as file:
        if remote.sha256 is not None:
            return hashlib.file_digest(file, "sha256").hexdigest() == remote.sha256
        if remote.git_blob is not None:
            blob = hashlib.sha1(b"blob %d\0" % size, usedforsecurity=False)
            return hashlib.file_digest(file, lambda: blob).hexdigest() == remote.git_blob
    if not remote.is_unhashed_zip:
        return 0 < size <= remote.max_bytes
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except (zipfile.BadZipFile, zlib.error, EOFError):
        return False


def _cause(error: Exception) -> str:
    import requests

    if isinstance(error, ValueError):
        return str(error)
    if isinstance(error, requests.HTTPError):
        return f"the server answered {error.response.status_code}"
    if isinstance(error, requests.Timeout) or "timed out" in str(error):  # in mid-download it is a ConnectionError
        return f"no answer for {TIMEOUT_SECONDS:g} seconds"
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the connection broke before the end"
    if isinstance(error, requests.exceptions.SSLError):
        return "no secure connection to the server"
    return "no connection to the server"

"""Fetching a file once into the cache. A file gets its name there only when it is whole and checked."""

import hashlib
import logging
import os
import tempfile
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import requests
from tqdm import tqdm
from urllib3 import Retry

from kerasplaus.errors import KerasplausError

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 30.0
RETRY = Retry(3, backoff_factor=0.5, status_forcelist=(429, 500, 502, 503, 504), raise_on_status=False)


@dataclass(frozen=True)
class RemoteFile:
    """A file to download. Without a known hash, a zip's own checksums are tested, and any other file's size."""

    url: str
    max_bytes: int
    sha256: str | None = None

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


def cache_folder() -> Path:
    """`$KERASPLAUS_CACHE`, or `kerasplaus` in `$XDG_CACHE_HOME` or `~/.cache`."""
    if chosen := os.environ.get("KERASPLAUS_CACHE"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kerasplaus"


def fetch(remote: RemoteFile, *, advice: str) -> Path:
    """The file's path in the cache. `advice` ends the error for a failed download: how to do without it."""
    path = cache_folder() / remote.name
    try:
        if path.is_file():
            # Unpacking a large zip takes a minute, and its reader tests the checksum again anyway.
            if _is_intact(remote, path) if path.suffix != ".zip" or remote.sha256 else zipfile.is_zipfile(path):
                return path
            logger.warning("%s is damaged, so it is downloaded again.", path)
        path.parent.mkdir(parents=True, exist_ok=True)
        # Each process has a draft of its own, because the workers of a cluster may share the cache.
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=path.parent) as drafts:
            draft = Path(drafts) / remote.name
            _download(remote, draft)
            if not _is_intact(remote, draft):
                raise KerasplausError(f"{remote.url}: the download is corrupt: its checksum is wrong. {advice}")
            draft.replace(path)
    except requests.RequestException as error:
        raise KerasplausError(f"{remote.url}: cannot download ({_cause(error)}). {advice}") from error
    except OSError as error:
        raise KerasplausError(
            f"{path.parent}: cannot use this cache folder ({error.strerror or error}). "
            "Free some space, or set KERASPLAUS_CACHE to another folder."
        ) from error
    return path


def fetch_all(remotes: list[RemoteFile]) -> list[Path]:
    """The files of one split of a corpus."""
    names = " and ".join(remote.name for remote in remotes)
    return [fetch(each, advice=f"Try again, or get {names} another way into {cache_folder()}") for each in remotes]


def _download(remote: RemoteFile, draft: Path) -> None:
    logger.info("Downloading %s to %s", remote.url, cache_folder())
    session = requests.Session()
    session.mount(remote.url, requests.adapters.HTTPAdapter(max_retries=RETRY))
    with session, session.get(remote.url, stream=True, timeout=TIMEOUT_SECONDS) as response, draft.open("wb") as file:
        response.raise_for_status()
        with tqdm(
            desc=remote.name, total=remote.max_bytes, unit="B", unit_scale=True, leave=False, disable=None
        ) as bar:
            for chunk in response.iter_content(2**20):
                bar.update(file.write(chunk))
                if file.tell() > remote.max_bytes:  # it is the wrong file, and may never end
                    break
        file.flush()
        os.fsync(file.fileno())


def _is_intact(remote: RemoteFile, path: Path) -> bool:
    if remote.sha256 is not None:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == remote.sha256
    if path.suffix != ".zip":
        return 0 < path.stat().st_size <= remote.max_bytes
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except (zipfile.BadZipFile, zlib.error, EOFError):
        return False


def _cause(error: requests.RequestException) -> str:
    if isinstance(error, requests.HTTPError):
        return f"the server answered {error.response.status_code}"
    if isinstance(error, requests.Timeout) or "timed out" in str(error):  # in mid-download it is a ConnectionError
        return f"no answer for {TIMEOUT_SECONDS:g} seconds"
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the connection broke before the end"
    if isinstance(error, requests.exceptions.SSLError):
        return "no secure connection to the server"
    return "no connection to the server"

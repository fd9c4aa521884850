"""Files from the Hugging Face hub: finding them in its cache, fetching them and checking them."""

import hashlib
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path

import huggingface_hub as hub

from auricle.errors import ModelError
from auricle.models.notices import announce, check_room

_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
# A download that is under way writes far more often.
_ABANDONED_SECONDS = 60
_ACCESS_DENIED = {
    401: "the hub wants a valid token (HTTP 401); check the name and HF_TOKEN",
    403: "the hub, or a proxy in between, refused access (HTTP 403)",
}


def cached_file(repository: str, name: str, revision: str) -> Path | None:
    """Where that revision's file lies, if it was downloaded. Makes no connection."""
    with suppress(OSError, ValueError):
        if isinstance(
            found := hub.try_to_load_from_cache(repository, name, revision=revision), str
        ):
            return Path(found)
    return None


def has_file(repository: str, name: str, revision: str) -> bool | None:
    """Whether the repository has this file, or None if the cache does not say."""
    if found := hub.try_to_load_from_cache(repository, name, revision=revision):
        return isinstance(found, str)  # Otherwise the library noted that there is none.
    return name in listing if (listing := _listing(repository, revision)) else None


def download(repository: str, revision: str, settings: list[str], weights: list[str]) -> list[str]:
    """Fetch the files that match these patterns. Returns the names of all the repository's files.

    The weights come last, so that a download that was cut off is never taken for whole.
    """
    # Asked first, as `snapshot_download` falls back on the cache and hides why.
    about = hub.HfApi().model_info(repository, revision=revision)
    names = [file.rfilename for file in about.siblings or ()]
    folder = hub.snapshot_download(repository, revision=revision, allow_patterns=settings)
    large = [name for name in names if any(fnmatch(name, pattern) for pattern in weights)]
    missing = [name for name in large if not Path(folder, name).exists()]
    urls = (hub.hf_hub_url(repository, name, revision=about.sha) for name in missing)
    size = sum(hub.get_hf_file_metadata(url).size or 0 for url in urls)
    started = time.time()
    _remove_parts(Path(folder), started - _ABANDONED_SECONDS)
    check_room(Path(folder), size, f"downloading {repository}", "HF_HOME")
    held = _bytes_held(Path(folder))
    announce(f"downloading {repository}", size, lambda: max(_bytes_held(Path(folder)) - held, 0))
    hub.snapshot_download(repository, revision=revision, allow_patterns=settings + weights)
    _remove_parts(Path(folder), started)
    return names


def single_file(repository: str, name: str, revision: str, advice: str) -> Path:
    """One small file of a repository, from the cache if it is there, and checked.

    `advice` says what to do if the download fails.
    """
    if not (file := cached_file(repository, name, revision)):
        with explaining(f"model {repository} is not on this machine and", advice):
            file = Path(hub.hf_hub_download(repository, name, revision=revision))
    if is_damaged(repository, file):
        download_again(repository, file)
    return file


def _bytes_held(snapshot: Path) -> int:
    """The size of all that the cache has of a repository, unfinished files included."""
    total = 0
    for file in snapshot.parent.parent.rglob("*"):
        with suppress(OSError):  # It has just been renamed.
            total += file.lstat().st_size
    return total


def _remove_parts(snapshot: Path, untouched_since: float) -> None:
    """Delete what killed downloads left, which the library neither resumes nor deletes."""
    for part in snapshot.parent.parent.rglob("*.*.incomplete"):
        with suppress(OSError):
            if part.stat().st_mtime < untouched_since:
                part.unlink()


def note_absence(repository: str, file: Path) -> None:
    """Ask for a file that the repository lacks, so that the library remembers that."""
    with suppress(Exception):
        hub.hf_hub_download(repository, file.name, revision=file.parent.name)


def download_again(repository: str, file: Path) -> None:
    """Replace a damaged file by that of the same revision."""
    with explaining(f"{file} is damaged, and", "run this again with a connection"):
        hub.hf_hub_download(repository, file.name, revision=file.parent.name, force_download=True)
    if is_damaged(repository, file):
        raise ModelError(f"{file} is damaged, also when downloaded again: its hash is wrong")


def stated_hash(repository: str, file: Path) -> str | None:
    """The hash that the hub gave for a cached file, if that is still known."""
    # The library links to a file by its hash. Where it cannot make links, its listing may tell.
    linked = file.is_symlink() and file.readlink().name
    stated = linked or _listing(repository, file.parent.name).get(file.name, "")
    return stated if _HASH.fullmatch(stated) else None


def is_damaged(repository: str, file: Path) -> bool:
    """Whether a cached file differs from the hub's hash of it. False if that is not known."""
    stated = stated_hash(repository, file)
    return stated is not None and stated not in _hashes(file)


def _hashes(file: Path) -> Iterator[str]:
    """Each hash that may stand for this content: Git LFS's, Git's, or a mirror's plain SHA-1."""

    def digest(algorithm: str, start: str = "") -> str:
        with file.open("rb") as content:
            begun = hashlib.new(algorithm, start.encode(), usedforsecurity=False)
            return hashlib.file_digest(content, lambda: begun).hexdigest()

    size = file.stat().st_size
    yield (sha256 := digest("sha256"))
    # For a large file Git holds only this pointer.
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{sha256}\nsize {size}\n"
    for algorithm in ("sha1", "sha256"):
        blob = f"blob {len(pointer)}\0{pointer}".encode()
        yield hashlib.new(algorithm, blob, usedforsecurity=False).hexdigest()
        yield digest(algorithm, f"blob {size}\0")
    yield digest("sha1")


def _listing(repository: str, revision: str) -> dict[str, str]:
    """Each file's Git hash. Only newer versions of the library keep this, so it may be empty."""
    try:
        files = hub.get_cached_repo_tree(repository, revision=revision)
        return {file.path: file.blob_id for file in files}
    except Exception:  # Older versions lack the function and its error too.
        return {}


@contextmanager
def explaining(subject: str, advice: str) -> Iterator[None]:
    """Turn a failed download into one line that starts with `subject` and names the cause."""
    try:
        yield
    except ModelError:
        raise
    except Exception as error:  # The library passes on whatever its HTTP client raises.
        raise ModelError(f"{subject} could not be downloaded: {_cause(error, advice)}") from error


def _cause(error: BaseException, advice: str) -> str:
    """Why a download failed, and what to do. `advice` is for faults that may pass."""
    chain = [error]
    while (inner := chain[-1].__cause__ or chain[-1].__context__) and inner not in chain:
        chain.append(inner)
    for link in chain:
        if cause := _known_cause(link, advice):
            return cause
    root = chain[-1]
    if any(re.search("Connect|Timeout|Network|Protocol", type(x).__name__) for x in chain):
        return f"the network did not reach the hub ({_line(root)}); {advice}"
    if isinstance(root, OSError) and root.errno:
        return f"{_line(root)}, in {hub.constants.HF_HUB_CACHE}; HF_HOME chooses another folder"
    return f"{_line(root)}; {advice}"


def _known_cause(error: BaseException, advice: str) -> str | None:
    """The cause that one error shows by its class or its HTTP status, if it shows any."""
    from huggingface_hub import errors

    status = getattr(getattr(error, "response", None), "status_code", None)
    if isinstance(error, errors.GatedRepoError):
        return "it is gated; accept its terms on its page at the hub, and set HF_TOKEN"
    if isinstance(error, errors.RepositoryNotFoundError) or status == 404:
        return "not found on the hub; check the name, or set HF_TOKEN if it is private"
    if isinstance(error, errors.OfflineModeIsEnabled):
        return f"HF_HUB_OFFLINE forbids connections; {advice}"
    # The class depends on which HTTP client this version of the library uses.
    if type(error).__name__ == "ProxyError" or status == 407:
        return f"the proxy refused the connection ({_line(error)}); check HTTPS_PROXY"
    if status and status >= 400:
        return _ACCESS_DENIED.get(status, f"the hub answered with HTTP {status}; {advice}")
    return None


def _line(error: BaseException) -> str:
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return " ".join(text.split())[:200]

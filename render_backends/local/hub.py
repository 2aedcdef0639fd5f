"""Files from huggingface.co, through its own client and cache."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from msgspec import Struct

from stateworld.core import BackendUnavailable, Cancelled, Progress, RenderError, Report
from stateworld.render_backends.local.memory import gigabytes

_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:/(.+))?", re.ASCII)
_MEGABYTE = 10**6
_SPARE_BYTES = 10**8


class HubFile(Struct, frozen=True):
    repository: str
    name: str


def parse_hub_name(source: str) -> HubFile | None:
    """OWNER/NAME or OWNER/NAME/FILE, unless it is a path on this machine."""
    match = _NAME.fullmatch(source)
    return HubFile(match[1], match[2] or "") if match and not os.path.lexists(source) else None


def cached(file: HubFile) -> Path | None:
    """Where the file is, if it has been downloaded. This asks nothing of the network."""
    from huggingface_hub import try_to_load_from_cache

    with _explained(file.repository):
        path = try_to_load_from_cache(file.repository, file.name)
    return Path(path) if isinstance(path, str) else None


def list_files(repository: str) -> list[str]:
    from huggingface_hub import HfApi

    with _explained(repository):
        return list(HfApi().list_repo_files(repository))


def fetch(file: HubFile, **options: Any) -> Path:
    from huggingface_hub import hf_hub_download

    with _explained(file.repository, file.name):
        return Path(hf_hub_download(file.repository, file.name, **options))


def download(files: Sequence[HubFile], report: Report) -> list[Path]:
    """Fetches files in order, if the disk has room for those that are not cached."""
    from huggingface_hub import hf_hub_download

    sizes = []
    for file in files:
        report(Progress(0, 1, doing=f"looking up {file.repository}"))
        with _explained(file.repository, file.name):
            found = hf_hub_download(file.repository, file.name, dry_run=True)
        sizes.append((found.file_size or 0) if found.will_download else 0)
    _require_room(sum(sizes), files)
    meter = _Meter(sum(sizes), report)
    paths = []
    for file in files:
        meter.doing = f"downloading {file.repository} ({gigabytes(sum(sizes))})"
        paths.append(fetch(file, tqdm_class=meter.bar_class()))
        meter.check()
    return paths


def cache_folder() -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE).expanduser().absolute()


class _Meter:
    """Reports a download in megabytes. A cancelled one stops at the end of its file, since half a file is lost."""

    def __init__(self, total: int, report: Report) -> None:
        self.doing = ""
        self._total, self._report = total, report
        self._done, self._is_cancelled = 0, False

    def bar_class(self) -> type:
        from huggingface_hub.utils import tqdm

        advance = self._advance

        class Bar(tqdm):  # type: ignore[misc]
            def __init__(self, *arguments: Any, **options: Any) -> None:
                super().__init__(*arguments, **options | {"disable": True})

            def update(self, n: float = 1) -> None:
                advance(int(n))

            # With these, the client counts bytes on the wire here, and not a second time in `update`.
            def update_transfer(self, n: float = 1) -> None: ...

            def set_transfer_postfix_str(self, postfix: str, refresh: bool = False) -> None: ...

        return Bar

    def check(self) -> None:
        if self._is_cancelled:
            raise Cancelled

    def _advance(self, count: int) -> None:
        self._done = min(max(self._done + count, 0), self._total)
        try:
            self._report(Progress(self._done // _MEGABYTE, self._total // _MEGABYTE + 1, doing=self.doing))
        except Cancelled:
            self._is_cancelled = True


def _require_room(needed: int, files: Sequence[HubFile]) -> None:
    folder = cache_folder()
    free = shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free
    if needed and needed + _SPARE_BYTES > free:
        names = " and ".join(dict.fromkeys(file.repository for file in files))
        raise BackendUnavailable(
            f"downloading {names} needs {gigabytes(needed + _SPARE_BYTES)}, but {folder} has {gigabytes(free)} free. "
            "Make room, or set HF_HUB_CACHE to a folder on a larger disk."
        )


@contextmanager
def _explained(repository: str, name: str = "") -> Iterator[None]:
    """The client's own messages are long, and can quote a signed address."""
    from huggingface_hub import constants, errors

    try:
        yield
    except Exception as error:
        causes = (error, error.__cause__)
        refusals = (cause for cause in causes if isinstance(cause, errors.HfHubHTTPError))
        status = next((refusal.response.status_code for refusal in refusals), None)
        if any(isinstance(cause, errors.GatedRepoError) for cause in causes):
            problem = f"is gated. Accept its terms at https://huggingface.co/{repository}, then run `hf auth login`."
        elif any(isinstance(cause, errors.RepositoryNotFoundError | errors.HFValidationError) for cause in causes):
            problem = "is neither here nor on huggingface.co. Check its name or, if it is private, `hf auth login`."
        elif any(isinstance(cause, errors.RemoteEntryNotFoundError) for cause in causes):
            problem = f"has no file {name}. Check its name."
        elif status in (401, 403):
            problem = f"was refused by the hub (HTTP {status}). Check your access to it, and run `hf auth login`."
        elif constants.HF_HUB_OFFLINE:
            problem = "is not all downloaded, and HF_HUB_OFFLINE is set. Unset it, or name a folder instead."
        elif isinstance(error, OSError) and error.strerror:
            problem = f"cannot be saved in {cache_folder()}: {error.strerror}. Set HF_HUB_CACHE to another folder."
        else:  # This may pass, so the backend is not given up.
            reason = f"HTTP {status}" if status else type(error.__cause__ or error).__name__
            raise RenderError(
                f"{repository} could not be downloaded ({reason}). Check the connection: finished files are kept."
            ) from error
        raise BackendUnavailable(f"{repository} {problem}") from error

"""Getting a model's files: from the cache without a network call, else from the Hugging Face hub."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[str], None]


class ModelUnavailable(Exception):
    """The model is not cached and cannot be fetched just now. Trying later may work."""


class ModelMisconfigured(Exception):
    """The model cannot work until somebody changes the set-up."""


def forbid_telemetry() -> None:
    """The libraries read these as they are imported."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


def fetch_file(repository: str, filename: str, progress: Progress) -> str:
    """The path of one of a model's files."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(repository, filename)
    if isinstance(cached, str):
        return cached
    with downloading(repository):
        require_on_hub(repository, filename)
        progress(f"Downloading {filename} of {repository}, once")
        return hf_hub_download(repository, filename)


def require_on_hub(repository: str, filename: str) -> None:
    """Ask once, since a download would go on retrying for minutes when there is no network."""
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url

    get_hf_file_metadata(hf_hub_url(repository, filename), timeout=constants.HF_HUB_ETAG_TIMEOUT)


@contextmanager
def downloading(repository: str) -> Iterator[None]:
    """Turn whatever stops a download into `ModelUnavailable`."""
    try:
        yield
    except ModelMisconfigured:
        raise
    except Exception as error:  # The hub's client lets through the errors of several HTTP libraries.
        raise ModelUnavailable(
            f"The model {repository} is not cached and could not be downloaded ({first_line(error)}). "
            "Connect to huggingface.co once, set HF_ENDPOINT to a mirror, or copy another machine's "
            "~/.cache/huggingface."
        ) from error


@contextmanager
def opening(repository: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The libraries raise plain exceptions from native code.
        raise ModelUnavailable(
            f"The cached model is damaged ({first_line(error)}). Remove it with "
            f"`hf cache rm model/{repository}`, and it will be downloaded again."
        ) from error


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__

"""What data is within reach, and what the cache holds."""

from pathlib import Path

from prompt_search.cache import Cache, CacheInfo
from prompt_search.data.sources import Listing, Sources


def list_data(data_dir: str | Path | None = None) -> list[Listing]:
    """Each named data set, with the place where each of its splits would be read from."""
    return Sources(data_dir).listing()


def cache_info() -> CacheInfo:
    return Cache().info()


def clear_cache() -> None:
    Cache().clear()

"""Data files on the Hugging Face Hub, and in its local cache."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from embedders.errors import DataError, first_line
from prompt_search.data.labelled import Pair

_PATIENCE = 5  # seconds


@dataclass(frozen=True)
class HubFile:
    repository: str
    path: str
    score_column: str = "score"
    caveat: str = ""

    def cached(self) -> Path | None:
        from huggingface_hub import try_to_load_from_cache

        found = try_to_load_from_cache(self.repository, self.path, repo_type="dataset")
        return Path(found) if isinstance(found, str) else None

    def reachable(self) -> bool:
        """Ask the Hub once, briefly. A download would retry for a long time before it gave up."""
        from huggingface_hub import get_hf_file_metadata, hf_hub_url

        url = hf_hub_url(self.repository, self.path, repo_type="dataset")
        try:
            get_hf_file_metadata(url, timeout=_PATIENCE)
        except Exception:  # the errors are those of whichever HTTP client the Hub's library uses
            return False
        return True

    def fetch(self) -> Path:
        from huggingface_hub import hf_hub_download

        with self._reading():
            cached = self.cached()
            return cached or Path(hf_hub_download(self.repository, self.path, repo_type="dataset"))

    def read(self) -> list[Pair]:
        import pandas as pd

        file = self.fetch()
        with self._reading():
            if self.path.endswith(".parquet"):
                frame = pd.read_parquet(file)
            else:
                frame = pd.read_json(file, lines=True, dtype=False, precise_float=True)
            rows = frame[["sentence1", "sentence2", self.score_column]].itertuples(index=False)
            return [Pair(str(first), str(second), float(score)) for first, second, score in rows]

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise DataError(
                f"Cannot read {self.path} of {self.repository} from the Hugging Face Hub: "
                f"{first_line(error).rstrip('.')}. Try again, or use --data-dir."
            ) from error

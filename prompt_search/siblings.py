"""Our other three packages have common names, so a user's own module can hide one."""

from importlib.util import find_spec
from pathlib import Path


def check_siblings() -> None:
    home = Path(__file__).resolve().parent.parent
    for name in ("embedders", "generators", "reports"):
        spec = find_spec(name)
        if spec and (not spec.origin or Path(spec.origin).resolve().parent != home / name):
            raise ImportError(
                f"{spec.origin or name!r} hides prompt-search's own package `{name}`. "
                "Rename it, or run from a folder that does not hold it.",
                name=name,
            )

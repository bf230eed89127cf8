"""Reading users' files, and finding named data sets."""

from pathlib import Path

BUNDLED = Path(__file__).parent / "bundled"

"""The number formats that a forward pass can use."""

from typing import Final, Literal

Precision = Literal["auto", "float32", "float16", "bfloat16", "int8"]

EXACT: Final = "float32"
"""The precision of every score that is reported as final."""

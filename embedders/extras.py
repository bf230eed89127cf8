"""The optional parts, and the error that names the extra which brings one."""

from importlib.util import find_spec

from embedders.errors import MissingExtraError

_MODULES = {
    "sentence-transformers": ("sentence_transformers",),
    "onnx": ("onnx", "onnxruntime", "onnxscript"),
    "serve": ("fastapi", "uvicorn"),
    "postgres": ("psycopg",),
}


def require(extra: str, purpose: str) -> None:
    if missing := [name for name in _MODULES[extra] if find_spec(name) is None]:
        raise MissingExtraError(
            f"{purpose} needs {missing[0]}, which comes with the extra prompt-search[{extra}]. "
            f'In the checkout, run: pip install ".[{extra}]"'
        )

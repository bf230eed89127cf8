"""The command line: options in, a public function called, its result printed."""

import sys
from io import TextIOWrapper

from prompt_search.siblings import check_siblings


def main() -> None:
    try:
        check_siblings()
    except ImportError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)

    from prompt_search.cli.commands import app

    if isinstance(sys.stdout, TextIOWrapper):  # a result must survive a terminal's narrow encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="prompt-search")

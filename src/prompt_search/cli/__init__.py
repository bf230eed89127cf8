"""The command line: options in, a public function called, its result printed."""

import sys

from prompt_search.siblings import check_siblings


def main() -> None:
    try:
        check_siblings()
    except ImportError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)

    from prompt_search.cli.commands import app

    app(prog_name="prompt-search")

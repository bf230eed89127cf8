"""Choosing among many templates with a cold cache, against the plain loop over the same ones.

The plain loop would take hours, so it is timed on one template, half before the search and
half after, and scaled by the number of tokens.
"""

import contextlib
import tempfile
from pathlib import Path

import numpy as np

import prompt_search
from benchmarks.setting import POOLS, PlainLoop, load_task, options, processor, resolve_base
from prompt_search.tasks.protocol import all_items


def templates_for(count: int, model: prompt_search.Model) -> list[str]:
    """The tuning pool with all its near-ties, then the built-in grid, then greedy's words."""
    words = prompt_search.read_words().words
    wide = prompt_search.Grid.from_slots(
        '{prefix} "[X]" {relation} {mask}.', {s: words[s] for s in ("prefix", "relation", "mask")}
    )
    rng = np.random.default_rng(0)
    templates = prompt_search.read_grid(POOLS / "templates.txt").templates
    for grid in (prompt_search.read_grid(), wide):
        templates += rng.permutation(grid.templates).tolist()[: 4 * count]
    distinct = {model.embedder.key(model.recipe.with_template(t)): t for t in templates}
    return list(distinct.values())[:count]


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--candidates", type=int, default=100)
    parser.add_argument("--exhaustive", action="store_true")
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--cache", action="store_true", help="for a cache that you have emptied")
    args = parser.parse_args()

    task = load_task(args.data)
    texts = task.texts(all_items(task))
    with tempfile.TemporaryDirectory() as scratch:
        base = resolve_base(args.base, texts, Path(scratch))
        model = prompt_search.load(base, device=args.device)
        templates = templates_for(args.candidates, model)
        tokens = [
            model.embedder.count_tokens(model.recipe.with_template(t), texts) for t in templates
        ]
        plain = PlainLoop(base, model.embedder.device)
        with plain.timing(templates[0], texts) as halves:
            run = choose(base, templates, args, Path(scratch, "run"))

    loop = sum(halves) * sum(tokens) / tokens[0]
    record = run.record
    print(f"{len(record.entries)} templates on {record.settings['device']}, {task.data.name}")
    print(processor())
    print(f"plain loop  {loop:8.0f} s, from {sum(halves):.1f} s for one template")
    print(f"search      {record.search_seconds:8.0f} s, in {record.settings['racing_precision']}")
    print(f"{loop / record.search_seconds:.1f}× faster, in {record.passes:.1f} passes")
    print(f"winner      {run.best.dev:.2f}  {run.best.template}")


def choose(base, templates, args, out) -> prompt_search.Run:
    """A search that is stopped once it has chosen: test and the baselines are not measured."""

    def stop_at_closing(status: prompt_search.Status) -> None:
        if status.stage.startswith("Scoring"):
            raise StopIteration

    with contextlib.suppress(StopIteration):
        prompt_search.search(
            base,
            args.data,
            prompt_search.Grid(templates),
            out=out,
            holdout=0,
            exhaustive=args.exhaustive,
            precision=args.precision,
            device=args.device,
            cache=args.cache,
            readout_search=False,
            progress=stop_at_closing,
        )
    return prompt_search.open_run(out)


if __name__ == "__main__":
    main()

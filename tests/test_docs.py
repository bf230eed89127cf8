"""The docs' examples run, in order and in one folder, with the small model and small budgets."""

import re
import runpy
import shlex
import shutil
import socket
from contextlib import ExitStack
from pathlib import Path

import httpx2

import prompt_search.public as public
from tests.support import TINY, cli, served, write_pairs

ROOT = Path(__file__).parent.parent
MEASUREMENTS = {"results.md"}  # its commands are the long runs themselves
PAGES = [
    ROOT / "README.md",
    *(p for p in sorted(ROOT.glob("docs/*.md")) if p.name not in MEASUREMENTS),
]
BRIEFLY = {
    "search": {"max_candidates": 2, "readout_search": False},
    "optiprompt": {"max_candidates": 1, "max_steps": 1, "batch_size": 8},
    "train": {"max_steps": 1, "batch_size": 8},
    "finetune": {"max_steps": 1},
    "pipeline": {"max_candidates": 1, "max_steps": 1, "search": {"readout_search": False}},
}


def examples(page, port):
    for kind, block in re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.S | re.M):
        block = block.replace("256", "64").replace("--layer 11", "--layer 1")  # for the small model
        block = block.replace("8000", str(port))
        if kind == "python":
            yield block
            continue
        for line in block.replace("\\\n", "").splitlines():
            words = shlex.split(line.replace("python3 start.py", "prompt-search"), comments=True)
            if words[0] in ("prompt-search", "curl") and words[1] != "test":
                yield words


def lay_out_files(pairs, tickets, corpus, embedder_folder):
    """A folder comes before a Hub id of the same name."""
    from huggingface_hub import try_to_load_from_cache

    for name in ("bert-base-uncased", "roberta-base", "distilbert-base-uncased"):
        Path(name).symlink_to(Path(try_to_load_from_cache(TINY, "config.json")).parent)
    for name in ("intfloat/e5-small-v2", "sentence-transformers/all-MiniLM-L6-v2"):
        shutil.copytree(embedder_folder, name)
    Path("data/stsb").mkdir(parents=True)
    files = ["pairs.csv", "held-out.csv", "data/stsb/stsb-en-dev.csv", "data/stsb/stsb-en-test.csv"]
    for number, name in enumerate(files):
        write_pairs(Path(name), [("sentence1", "sentence2", "score"), *pairs[number:72:4]])
    write_pairs(Path("tickets.csv"), [("text", "intent"), *tickets[:30]])
    write_pairs(Path("november.csv"), [("text", "intent"), *tickets])
    write_pairs(Path("inbox.csv"), [("id", "text"), *enumerate(text for text, _ in tickets)])
    Path("docs").mkdir()
    for number, pair in enumerate(pairs[:12]):
        Path(f"docs/{number}.md").write_text(pair.second)
    questions = [(pair.first, f"{number}.md") for number, pair in enumerate(pairs[:12])]
    write_pairs(Path("questions.csv"), [("question", "file"), *questions])
    triplets = [(a, b, pairs[n].first) for n, (a, b, _) in enumerate(pairs[100:120], start=150)]
    write_pairs(Path("triplets.csv"), [("anchor", "positive", "negative"), *triplets])
    Path("texts.txt").write_text("\n".join(corpus.read_text().splitlines()[:120]))


def capped(function, budget):
    return lambda *arguments, **options: function(*arguments, **options | budget)


def test_every_example_runs(tiny, pairs, tickets, corpus, embedder_folder, monkeypatch):
    lay_out_files(pairs, tickets, corpus, embedder_folder)
    monkeypatch.setenv("PROMPT_SEARCH_DATA", "data")
    monkeypatch.setattr("prompt_search.tasks.division.FOLDS", 2)
    monkeypatch.setattr("prompt_search.tasks.logistic.FOLDS", 2)
    for name, budget in BRIEFLY.items():
        monkeypatch.setattr(public, name, capped(getattr(public, name), budget))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    ran = [(page.name, example) for page in PAGES for example in examples(page, port)]
    assert len(ran) > 25
    in_help = re.findall(r"^  (prompt-search .*)", cli("--help").stdout, re.M)
    assert len(in_help) == 2
    ran += [("--help", shlex.split(line)) for line in in_help]
    serving = None
    with ExitStack() as server:
        for page, example in ran:
            if isinstance(example, str):
                exec(compile(example, page, "exec"), {"__name__": "__main__"})
            elif example[0] == "curl":
                _, url, _, body = example
                assert httpx2.post(url, content=body).json()["predictions"][0]["label"]
            elif example[1] == "serve":
                if example != serving:
                    server.close()
                    server.enter_context(served(example[1:]))
                serving = example
            else:
                result = cli(*example[1:])
                assert result.exit_code == 0, (page, example, result.exception, result.stderr)
    assert public.open_run("runs/november").record.update


def test_the_reference_is_current():
    script = runpy.run_path(str(ROOT / "docs/make_reference.py"))
    is_current = script["PAGE"].read_text(encoding="utf-8") == script["page"]()
    assert is_current, "Run `python docs/make_reference.py`."


def test_every_link_leads_somewhere():
    def anchors(page):
        titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
        return {"", *(re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles)}

    broken = []
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, file, anchor))
    assert not broken

import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from typer.main import get_command

import prompt_search
from prompt_search.cli.commands import app
from tests.fake import FAKE
from tests.support import COMMAND, TEMPLATES, TINY, cli, cli_json


@pytest.fixture
def grid(files, tmp_path):
    (tmp_path / "grid.txt").write_text("\n".join(TEMPLATES))
    data = ["--data", str(files["data"]), "--test-data", str(files["test_data"])]
    return [
        "grid",
        "--base",
        TINY,
        "--templates",
        "grid.txt",
        "--no-cache",
        "--no-readout-search",
        "--device",
        "cpu",
        *data,
    ]


@pytest.mark.parametrize("command", [[], ["greedy"]])
def test_help_imports_nothing_heavy(command):
    traced = [sys.executable, "-X", "importtime", *COMMAND[1:], *command, "--help"]
    done = subprocess.run(traced, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert imported.isdisjoint({"torch", "transformers", "optuna", "pandas", "scipy"})


def test_help_offers_an_embedder_for_a_users_file_and_bert_for_the_papers_search():
    own, papers = re.findall(r"^  prompt-search (.*)", cli("--help").stdout, re.M)
    assert "all-MiniLM-L6-v2 --data tickets.csv" in own
    assert "bert-base-uncased --data stsb" in papers


@pytest.mark.parametrize("name", get_command(app).commands)
def test_a_commands_help_has_a_few_usual_options_first_and_every_option_once(name):
    shown = cli(name, "--help").stdout
    headings = [line for line in re.findall(r"^(\S.*):$", shown, re.M) if line != "Arguments"]
    assert headings[0] == "Usual options"
    usual = shown.partition("Usual options:")[2].partition("\n\n")[0]
    assert 1 <= len(re.findall(r"^  --", usual, re.M)) <= 6
    options = [p for p in get_command(app).commands[name].params if p.param_type_name == "option"]
    assert sorted(re.findall(r"^  (--[\w-]+)", shown, re.M)) == sorted(p.opts[0] for p in options)
    assert "<bool>" not in shown
    assert not re.search(r"\w-$", shown, re.M)  # no name is broken at a hyphen


def test_json_has_the_promised_keys(grid, files):
    run = cli_json(*grid)
    assert {"run", "model", "report", "candidates", "seconds", "search_seconds"} <= set(run)
    assert run["candidates"] == len(TEMPLATES)
    assert 0 < run["search_seconds"] < run["seconds"]
    evaluation = cli_json("evaluate", run["winner"], "--data", files["data"], "starter")
    dev, starter = evaluation["scores"][str(files["data"])], evaluation["scores"]["starter"]
    assert dev["score"] == pytest.approx(run["best"]["dev"], abs=0.01)
    assert (starter["metric"], starter["items"]) == ("spearman", 300)
    assert evaluation["average"] == pytest.approx((dev["score"] + starter["score"]) / 2)
    assert cli_json("report", run["run"])["best"] == run["best"]
    assert cli_json("cache")["entries"] == 2
    assert cli_json("cache", "--clear")["entries"] == 0


def test_evaluate_takes_every_part_of_a_read_out(files, corpus):
    result = cli_json(
        *("evaluate", TINY, "--data", files["data"], "--layer", 1, "--top-k", 5, "--masks", "1,2"),
        *("--second-stage", ", or [MASK].", "--denoising", "template", "--end-punctuation", ""),
        *("--corpus", corpus, "--whiten-dimensions", 20, "--whiten-power", 0.5),
    )
    recipe = result["recipe"]
    assert (recipe["layer"], recipe["top_k"], recipe["masks"]) == (1, 5, [1, 2])
    assert (recipe["second_stage"], recipe["end_punctuation"]) == (", or [MASK].", "")
    assert (recipe["denoising"], recipe["whitening"]["dimensions"]) == ("template", 20)
    assert result["fit"]["texts"] == 400


def test_results_and_plain_progress_go_to_their_own_streams(grid):
    result = cli(*grid)
    assert "Winner, in " in result.stdout
    assert "Leader of" in result.stderr
    assert "left in all" in result.stderr
    assert "\x1b" not in result.output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["greedy", "--base", "./nowhere", "--data", "starter"], "nowhere"),
        (["greedy", "--template", "[bold]no slot[/]"], "[bold]no slot[/]"),
        (["greedy", "--data", "missing.csv"], "missing.csv"),
        (["greedy", "--data", "starter", "--out", "file/run"], "Cannot write"),
        (["greedy", "--data", "starter", "--device", "cuda:9"], "cuda:9"),
        (["grid", "--templates", "missing.txt"], "missing.txt"),
        (["evaluate", "a", "--base", "b"], "Give one"),
        (["embed", TINY, "missing.txt", "--output", "v.npy"], "missing.txt"),
        (["embed", TINY, "file", "--output", "file/v.npy"], "Cannot write"),
        (["embed", TINY, "file", "--output", "file"], "is the input"),
        (["embed", TINY, "file", "--output", "."], "a folder or a device"),
        (["report", "."], "not a run"),
        (["evolve", "--from", "."], "not a run"),
        (["search", "nobody"], "Unknown generator 'nobody'"),
        (["t5-generate", "--examples", "file"], "holds no examples"),
        (["t5-generate", "--examples", "file", "--task-examples"], "Give one"),
        (["t5-generate", "--base", TINY, "--data", "starter", "--t5", TINY], "not a span-filling"),
        (["t5-generate", "--num-templates", "0"], "--num-templates 0"),
        (["greedy", "--data", "starter", "--corpus", "file"], "too few texts"),
        (["evaluate", TINY, "--data", "starter", "--corpus", "file"], "too few texts"),
        (["evaluate", TINY, "--data", "starter", "--whiten-power", "0.5"], "Give a --corpus"),
        (["evaluate", TINY, "--data", "starter", "--masks", "one"], "not a list of numbers"),
        (["evaluate", TINY, "--data", "starter", "--masks", "2"], "has no mask 2"),
        (["evaluate", TINY, "--data", "starter", "--layer", "3"], "has 2 layers"),
        (["evaluate", TINY, "--data", "starter", "--readout", "cls", "--top-k", "3"], "--top-k"),
    ],
)
def test_a_mistake_is_one_message_with_status_2(arguments, message, tmp_path):
    (tmp_path / "file").write_text("text")
    result = cli(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.splitlines()[-1].startswith("Error: ")
    assert message in result.stderr.splitlines()[-1]
    assert not list(tmp_path.glob("runs/*"))


def test_embed_writes_a_row_for_every_line(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr("prompt_search.data.tables.rows.ROWS_AT_ONCE", 2)
    (tmp_path / "texts.txt").write_bytes("\ufeffOne\r\n\r\nNA\r\nform\ffeed\r\nLast".encode())
    assert (
        cli_json("embed", TINY, "texts.txt", "--output", "v.npy", "--device", "cpu")["texts"] == 5
    )
    expected = tiny.encode(["One", "", "NA", "form\ffeed", "Last"])
    np.testing.assert_allclose(np.load("v.npy"), expected, atol=1e-4)


def test_an_interrupted_embed_keeps_the_old_output_and_leaves_no_other(tiny, tmp_path):
    def interrupt(status):
        if status.done:
            raise KeyboardInterrupt

    (tmp_path / "texts.txt").write_text("old\n")
    prompt_search.embed(tiny, "texts.txt", "v.npy")
    old = (tmp_path / "v.npy").read_bytes()
    (tmp_path / "texts.txt").write_text("text\n" * 5000)
    with pytest.raises(KeyboardInterrupt):
        prompt_search.embed(tiny, "texts.txt", "v.npy", progress=interrupt)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["texts.txt", "v.npy"]
    assert (tmp_path / "v.npy").read_bytes() == old


def states(folder):
    [study] = folder.glob("runs/*/study.db")
    with closing(sqlite3.connect(study, timeout=30)) as db:
        return [state for (state,) in db.execute("SELECT state FROM trials")]


# The command line over the fake back end, which signals its own process in the midst of a trial.
STOPPED = """
import itertools, os, signal, sys
import prompt_search.cli
from tests.fake import FakeEmbedder

how, last = int(sys.argv.pop(1)), int(sys.argv.pop(1))
real, calls = FakeEmbedder.embed, itertools.count()

def embed(*arguments, **options):
    if next(calls) == last:
        os.kill(os.getpid(), how)
    return real(*arguments, **options)

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would ignore it
FakeEmbedder.embed = embed
prompt_search.cli.main()
"""


def stop_after(trials, how, arguments):
    command = [sys.executable, "-c", STOPPED, str(int(how)), str(trials), *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.stderr, done.returncode


def test_the_same_command_resumes_after_ctrl_c_and_kill(grid, fake_search, tmp_path):
    grid = [FAKE if word == TINY else word for word in grid]
    said, status = stop_after(2, signal.SIGINT, grid)
    assert status == 130
    assert "Traceback" not in said
    assert "was interrupted" in next(tmp_path.glob("runs/*/report.html")).read_text()
    assert stop_after(8, signal.SIGKILL, grid)[1] == -signal.SIGKILL
    resumed, unbroken = cli_json(*grid), fake_search(out="unbroken")
    assert resumed["best"] == vars(unbroken.best)
    assert resumed["passes"] == unbroken.to_json()["passes"]
    assert set(states(tmp_path)) <= {"PRUNED", "COMPLETE", "FAIL"}
    assert states(tmp_path).count("FAIL") <= 2


def test_a_users_module_that_hides_ours_is_named(tmp_path):
    (tmp_path / "reports.py").write_text("")
    done = subprocess.run([*COMMAND, "data"], capture_output=True, text=True)
    assert done.returncode == 2
    assert "reports.py' hides prompt-search's own package" in done.stderr


@pytest.mark.parametrize("command", ["train", "optiprompt", "finetune"])
def test_the_trainers_name_their_model_alike(command, greedy_run, monkeypatch):
    def refuse(model, **options):
        raise prompt_search.SettingError(f"It got {model}.")

    monkeypatch.setattr(f"prompt_search.public.{command}", refuse)
    run = greedy_run.path
    for words in ([run], ["--base", run], ["--from", run], ["--from", run, "--base", TINY]):
        assert f"It got {run}." in cli(command, *words).stderr
    assert "name a model. Give one." in cli(command, "other", "--from", run).stderr

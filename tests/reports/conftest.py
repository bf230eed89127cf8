import shutil

import pytest

import prompt_search
from prompt_search import Grid
from tests.support import TINY, write_pairs
from tests.tickets import HEADER, tickets


@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a report, and fails on a script error or a request for anything else."""
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    page, trouble = context.new_page(), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on(
        "request",
        lambda r: (
            r.url.endswith(("report.html", "examples.html", "analysis.html"))
            or trouble.append(r.url)
        ),
    )

    def visit(path):
        page.goto(path.resolve().as_uri())
        return page

    yield visit
    context.close()
    assert not trouble


@pytest.fixture(scope="package")
def retrieval_run(search, embedder_folder, pairs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("retrieval")
    data = write_pairs(folder / "faq.csv", [("question", "answer"), *(p[:2] for p in pairs[:80])])
    options = {"data": data, "test_data": None, "holdout": 0.25, "out": folder / "run"}
    generator = Grid(['Find "it":\n [X]', "[X]"])
    return search(generator, base=embedder_folder, baseline='zzz "qqq"\n xxx: ', **options)


@pytest.fixture(scope="package")
def pipeline_run(files, corpus, tmp_path_factory):
    return prompt_search.pipeline(
        TINY,
        **files,
        corpus=str(corpus),
        skip=["optiprompt"],
        max_candidates=2,
        max_steps=1,
        search={"readout_search": False},
        train={"batch_size": 8},
        device="cpu",
        out=tmp_path_factory.mktemp("pipeline"),
    )


@pytest.fixture(scope="package")
def labels_run(search, embedder_folder, tmp_path_factory):
    """It has wrong labels, a class that was split in two, and a class of two texts."""
    folder, rows = tmp_path_factory.mktemp("labels"), tickets(range(5), 24, seed=0)
    rows = [(f"{text} {f'{label} ' * 3}".replace("topic_", "x"), label) for text, label in rows]
    for number in range(0, 120, 12):
        rows[number] = rows[number][0], f"topic_{(int(rows[number][1][-1]) + 2) % 5}"
    for number in range(1, 120, 2):
        rows[number] = rows[number][0], rows[number][1].replace("topic_4", "<b>topic_4</b>")
    rows += [
        ("Hello there.", "a_rare_class_with_a_long_name"),
        ("Hi.", "a_rare_class_with_a_long_name"),
    ]
    data = write_pairs(folder / "tickets.csv", [HEADER, *rows])
    options = {"data": data, "test_data": None, "holdout": 0.25, "out": folder / "run"}
    return search(Grid(["Topic: [X]", "[X]"]), base=embedder_folder, readout_search=True, **options)

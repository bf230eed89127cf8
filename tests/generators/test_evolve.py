from types import SimpleNamespace

import pytest
import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer

import prompt_search
from embedders.local.tokens import TemplateTokenizer
from generators.evolve import STARTS
from generators.predictions import _spell, equating_phrases, equating_words, likely_words
from prompt_search import Evolve, ModelError
from prompt_search.improving.race import Race
from tests.generators.playing import arbitrary, play
from tests.support import TINY


def test_the_words_are_the_heads_likeliest_over_all_the_texts(tiny):
    tokenizer, whole = tiny.embedder.base.tokenizer, AutoModelForMaskedLM.from_pretrained(TINY)
    total = 0
    for text in ("A dog runs.", "Who is it?"):
        ids = tokenizer(f"{text} it is [MASK] now", return_tensors="pt").input_ids
        with torch.no_grad():
            total += whole(ids).logits[ids == tokenizer.mask_token_id][0].log_softmax(0)
    recipe = tiny.recipe.with_template("[X] it is [MASK] now")
    words = likely_words(tiny.embedder, recipe, ["A dog runs.", "Who is it?"])
    assert [w.strip() for w in words[:5]] == tokenizer.convert_ids_to_tokens(total.topk(5).indices)


@pytest.mark.parametrize(
    ("base", "spellings"),
    [
        (TINY, {"means": " means", "##ing": "", "[SEP]": ""}),
        ("roberta-base", {"Ġmeans": " means", "ing": "", ",": ",", "Ċ": "", "Ã": ""}),
        ("xlm-roberta-base", {"▁bedeutet": " bedeutet", "ung": "", "意思": "意思"}),
    ],
)
def test_only_whole_words_are_proposed_with_the_space_that_they_need(tiny, base, spellings):
    tokenizer = AutoTokenizer.from_pretrained(base)
    own = SimpleNamespace(tokenizer=tokenizer)
    embedder = SimpleNamespace(base=own, tokenizer=TemplateTokenizer(tokenizer, 512))
    found = {t: _spell(embedder, tokenizer.convert_tokens_to_ids(t)) for t in spellings}
    assert found == spellings


def test_between_a_word_and_itself_the_head_says_how_they_are_related(tiny):
    tokenizer, whole = tiny.embedder.base.tokenizer, AutoModelForMaskedLM.from_pretrained(TINY)
    total = 0
    for word in ("harbor", "guitar"):  # the longest of each text
        ids = tokenizer(f'"{word}" [MASK] "{word}".', return_tensors="pt").input_ids
        with torch.no_grad():
            total += whole(ids).logits[ids == tokenizer.mask_token_id][0].log_softmax(0)
    texts = ["The harbor is big.", "A guitar!", "?"]
    words = equating_words(tiny.embedder, tiny.recipe, '"[X]"', ' "[MASK]".', texts)
    assert [w.strip() for w in words[:5]] == tokenizer.convert_ids_to_tokens(total.topk(5).indices)


def test_a_phrase_is_the_likeliest_first_of_two_words_and_then_what_may_follow_it(tiny):
    tokenizer, whole = tiny.embedder.base.tokenizer, AutoModelForMaskedLM.from_pretrained(TINY)

    def likeliest(gap):
        ids = tokenizer(f'{gap} "harbor" means "harbor".', return_tensors="pt").input_ids
        with torch.no_grad():
            logits = whole(ids).logits[ids == tokenizer.mask_token_id][0]
        return tokenizer.convert_ids_to_tokens(logits.topk(50).indices)

    first = next(filter(str.isalpha, likeliest("[MASK] [MASK]")))
    wanted = [f" {first} {second}" for second in likeliest(f"{first} [MASK]")[:3]]
    after = ' "[X]" means "[MASK]".'
    assert equating_phrases(tiny.embedder, tiny.recipe, "", after, ["A harbor."])[:3] == wanted
    assert equating_phrases(tiny.embedder, tiny.recipe, "", after, ["?"]) == []


def test_a_row_of_masks_is_lengthened_shortened_and_quoted_as_one_slot(tiny):
    start = '[X] is "[MASK] [MASK]".'
    (_, children), _ = play(Evolve(generations=1), tiny, arbitrary, start)
    templates = {child.recipe.template for child in children}
    assert templates >= {
        '[X] is "[MASK]".',
        '[X] is "[MASK] [MASK] [MASK]".',
        "[X] is ([MASK] [MASK]).",
    }
    assert all(child.recipe.masks == () for child in children)


@pytest.mark.parametrize(
    ("start", "step", "wanted"),
    [
        ('"[X]" = "[MASK]".', "replace = with", '"[X]" {} "[MASK]".'),
        ('"[MASK] [MASK]" = [X]', "replace = with", '"[MASK] [MASK]" {} [X]'),
        ('= "[X]" "[MASK]".', "insert", '= "[X]" {} "[MASK]".'),
    ],
)
def test_the_first_words_replace_an_equals_sign_between_the_slots(tiny, start, step, wanted):
    (_, children), _ = play(Evolve(generations=1), tiny, arbitrary, start)
    for child in children[:8]:
        *_, word = child.step.split()
        assert (child.step, child.recipe.template) == (f"{step} {word}", wanted.format(word))


def test_the_leader_gets_each_end_mark_once_it_has_had_its_first_words(tiny):
    start = '"[X]" means "[MASK]".'
    rounds, _ = play(Evolve(generations=3), tiny, lambda template: float(template == start), start)
    ended = [{c.recipe.template for c in each if c.step.startswith("end")} for each in rounds]
    assert ended == [set(), set(), set(), {'"[X]" means "[MASK]"!', '"[X]" means "[MASK]"?'}]


def test_a_generation_sweeps_words_through_the_leader(tiny):
    leader = '"[X]" : "[MASK]".'  # in a template with a lone "=", a word would replace that
    rounds, _ = play(
        Evolve(generations=1), tiny, lambda template: float(template == leader), leader
    )
    for child in rounds[1][:8]:
        move, word = child.step.split()
        assert (child.parent.template, move, word.isalpha()) == (leader, "insert", True)


@pytest.mark.parametrize("sweeps", [True, False])
def test_each_child_is_one_edit_of_a_leader(tiny, sweeps, monkeypatch):
    if not sweeps:  # which leaves room for every kind of random edit
        for name in ("_sweep", "_quotings", "_rows_of_masks", "_endings"):
            monkeypatch.setattr(f"generators.evolve.{name}", lambda *_: ())
    rounds, _ = play(Evolve(() if sweeps else STARTS[:4], generations=6), tiny, arbitrary)
    moves, tried = set(), [c.recipe.template for c in rounds[0]]
    for generation, children in enumerate(rounds[1:]):
        ranked = sorted(tried, key=arbitrary, reverse=True)
        leaders = ranked[:3]
        if generation == 1 and sweeps:  # the best of the other order has a turn
            order = [template.index("[MASK]") < template.index("[X]") for template in ranked]
            leaders.append(ranked[order.index(not order[0])])
            assert children[0].parent.template == leaders[-1]
        for child in children:
            move, *_, word = child.step.split()
            moves.add(move)
            template, parent = child.recipe.template, child.parent.template
            assert parent in leaders
            assert template not in tried
            if move in ("insert", "replace"):
                assert word in template
            if growth := {"insert": 1, "delete": -1}.get(move):
                sizes = [len(text.replace(" ", "")) for text in (template, parent)]
                assert sizes[0] - sizes[1] == growth * len("".join(child.step.split()[1:]))
            assert template.count('"') % 2 == 0
            tried.append(template)
    if not sweeps:
        assert moves == {"insert", "replace", "delete", "quote", "cross"}


@pytest.mark.parametrize("start", ["[X][MASK]", "[MASK] 的 [X] 是 [MASK]。", "[X] ☃ [MASK]"])
def test_any_template_can_be_the_start_and_none_outgrows_the_limit(tiny, start):
    model = prompt_search.load(tiny, max_length=12)
    rounds, trials = play(Evolve(generations=3), model, len, start)
    assert [c.recipe.template for c in rounds[0]] == [start]
    assert len(trials) > 1
    assert all(model.embedder.key(trial.candidate.recipe) for trial in trials)


def test_a_search_goes_on_from_a_run_and_records_the_line_of_descent(search, greedy_run):
    run = search(Evolve(greedy_run.templates[-2:], generations=2))
    entries = {entry.key: entry for entry in run.record.entries}
    line = [entries[step.key].template for step in run.record.path]
    assert line[0] in greedy_run.templates[-2:]
    assert line[-1] == run.best.template != line[0]


def test_a_base_without_a_head_is_refused_but_can_still_be_searched(tiny, search, tmp_path, brief):
    for part in (tiny.embedder.base.model, tiny.embedder.base.tokenizer):
        part.save_pretrained(tmp_path / "bare")
    with pytest.raises(ModelError, match="no MLM head"):
        search("evolve", base="bare", out="run")
    assert not (tmp_path / "run").exists()
    with pytest.raises(ModelError, match="no MLM head"):
        prompt_search.load("bare", top_k=5)
    assert search(base="bare", max_candidates=1, readout_search=True).record.readout.readout


def test_its_rounds_start_on_more_items_and_are_not_cut_short(search, monkeypatch):
    bounds, waves = [], Race.waves

    def spy(race, *arguments, **options):
        bounds.append((race.rungs[0], race.rules.variation_items))
        return waves(race, *arguments, **options)

    monkeypatch.setattr(Race, "waves", spy)
    for generator, wanted in (("greedy", (16, 128)), ("evolve", (64, 256))):
        search(generator, precision="bfloat16", max_candidates=2, test_data=None)
        assert set(bounds) == {wanted}
        bounds.clear()

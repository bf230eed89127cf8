import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.racing import Pool, load_pool, replay
from benchmarks.setting import POOLS
from prompt_search.data.labelled import Labelled, Pair
from prompt_search.improving.race import Race, Rules
from prompt_search.tasks.kinds.similarity import SimilarityTask

RNG = np.random.default_rng(0)
LABELS = RNG.normal(size=800)
TASK = SimilarityTask(Labelled("made up", "", [Pair("a", "b", label) for label in LABELS.tolist()]))
SHARED = LABELS + RNG.normal(size=800)
OUTPUTS = {f"noise {n}": SHARED + RNG.normal(size=800) * n / 10 for n in range(20)}


def run(field, outputs, seed=0):
    race = Race(TASK, seed)
    for wave, items in race.waves(field, final=True):
        for key in wave:
            race.record(key, outputs[key][race.order[:items]])
    return race


@given(st.integers(3, 10**6))
def test_rungs_grow_and_end_with_all_the_items(size):
    rungs = Rules().rungs(size)
    assert rungs == sorted(set(rungs))
    assert rungs[-1] == size


def test_clear_losers_stop_early_and_the_winner_is_nearly_always_the_best():
    pool = Pool(TASK, OUTPUTS, None)
    raced, confirming, regret = np.array([replay(pool, Race, seed) for seed in range(30)]).T
    assert (raced + confirming).mean() < len(OUTPUTS) / 3
    assert np.mean(regret <= 0.3) >= 0.9


def test_the_order_of_entry_does_not_matter_and_ties_break_by_key():
    outputs = OUTPUTS | {"a twin": OUTPUTS["noise 0"]}
    forward, backward = run(list(outputs), outputs), run(list(outputs)[::-1], outputs)
    assert forward.ranked() == backward.ranked()
    assert forward.ranked().index("a twin") < forward.ranked().index("noise 0")


@pytest.mark.parametrize(("of_variations", "ceiling"), [(False, 256), (True, 128)])
def test_a_thrifty_round_of_variations_leaves_a_tie_sooner(of_variations, ceiling):
    race, tied = Race(TASK, 0, Rules().thrifty()), OUTPUTS["noise 0"]
    for wave, items in race.waves(["one", "twin"], final=False, of_variations=of_variations):
        for key in wave:
            race.record(key, tied[race.order[:items]])
    assert race.seen("one") == race.seen("twin") == ceiling


@pytest.mark.parametrize("size", [3, 12, 40])
def test_no_later_rung_of_a_thrifty_round_of_variations_costs_more_than_its_first(size):
    race, tied = Race(TASK, 0, Rules().thrifty()), OUTPUTS["noise 0"]
    race.record("the leader", tied[race.order[:128]])
    field, waves = ["the leader", *(f"twin {n}" for n in range(size))], []
    for wave, items in race.waves(field, final=False, of_variations=True):
        waves.append((len(wave), items))
        for key in wave:
            race.record(key, tied[race.order[:items]])
    assert waves[0] == (size, 16)
    assert waves[-1][0] >= 2
    for count, items in waves[1:]:
        assert count == 2 or (count - 1) * items <= 16 * min(size + 1, 22)


@pytest.mark.parametrize(("of_variations", "is_cut"), [(False, False), (True, True)])
def test_a_thrifty_final_race_leaves_a_tie_of_variations(of_variations, is_cut):
    race, tied = Race(TASK, 0, Rules().thrifty()), OUTPUTS["noise 0"]
    for wave, items in race.waves(["one", "twin"], final=True, of_variations=of_variations):
        for key in wave:
            race.record(key, tied[race.order[:items]])
    assert race.seen("twin") >= 256
    assert (race.seen("twin") == 256) == is_cut


def test_a_proven_leader_is_not_dropped_for_a_bad_start():
    race = Race(TASK, 0)
    proven, lucky = LABELS[race.order].copy(), RNG.normal(size=800)
    lucky[:32], proven[:32] = proven[:32], -proven[:32]
    race.record("proven", proven)
    for wave, items in race.waves(["proven", "lucky"], final=True):
        assert wave == ["lucky"]
        race.record("lucky", lucky[:items])
    assert 32 < race.seen("lucky") < 800
    assert race.finalists() == ["proven"]


def test_a_rival_is_confirmed_too_when_the_leader_falls_behind_it():
    race, called = Race(TASK, 0), []
    for key, outputs in [("flattered", LABELS), ("rival", SHARED), ("poor", OUTPUTS["noise 19"])]:
        race.record(key, outputs[race.order])
    exact = {"flattered": OUTPUTS["noise 10"], "rival": SHARED}
    for [key] in race.confirmations():
        called.append(key)
        race.record(key, exact[key][race.order])
    assert called == ["flattered", "rival"]
    assert race.leader() == "rival"


@pytest.mark.parametrize(("noise", "confirmed"), [(0.01, ["leader"]), (1, ["leader", "rival"])])
def test_a_thrifty_race_confirms_a_rival_only_past_the_margin(noise, confirmed):
    race, called = Race(TASK, 0, Rules().thrifty()), []
    race.record("leader", LABELS[race.order])
    race.record("rival", SHARED[race.order])
    exact = {"leader": SHARED - noise * LABELS / 5, "rival": SHARED}
    for [key] in race.confirmations():
        called.append(key)
        race.record(key, exact[key][race.order])
    assert race.leader() == "rival"
    assert called == confirmed


def test_a_gpu_skips_the_rungs_that_would_leave_it_idle():
    assert Rules(least_items=256).rungs(1500) == Rules().rungs(1500)[6:]
    assert Rules(least_items=256).rungs(100) == [100]


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_the_rules_keep_regret_low_on_real_templates(public_data, monkeypatch, precision):
    monkeypatch.setenv("PROMPT_SEARCH_DATA", str(public_data))
    pool = load_pool(POOLS / "bert-base.npz", precision)
    raced, confirming, regret = np.array([replay(pool, Race, seed) for seed in range(40)]).T
    assert (raced + confirming).mean() < len(pool.exact) / 4
    assert np.mean(regret <= 0.3) >= 0.9

"""What goes with a run's decision: further remarks, and what to know before trusting it."""

from reports import wording
from reports.decision import Decision, decide, subject
from reports.record import BaselineScores, PipelineStage, Record

_TOO_WIDE = 3.0  # points, on either side of a score


def verdict(record: Record) -> str:
    """Give the decision, its reason and any remarks as one paragraph."""
    decision = decide(record)
    return " ".join([decision.text, *remarks(record, decision)])


def remarks(record: Record, decision: Decision) -> list[str]:
    """List the choice of a base, a saving of dimensions, and any better way to use the winner."""
    if record.is_stage:
        return []
    saving = _dimensions(record) if decision.instead is None else []
    return [
        *_bases(record),
        *saving,
        *_vectors_alone(record, decision),
        *_alternatives(record, decision),
    ]


def _vectors_alone(record: Record, decision: Decision) -> list[str]:
    alone = record.winner.vectors_alone if record.winner else None
    if alone is None:
        return []
    if decision.instead:
        gain = alone.test_gain
        if gain is None or gain.score < wording.TINY:
            return []
        if gain.low <= 0:
            return [f"The winner's vectors alone gain {gain.score:.2f}, which is within noise."]
        return [f"If you can use only vectors, the winner's vectors gain {gain.score:.2f}."]
    score = alone.test if record.test_score else alone.dev
    if score is None:
        return []
    return [f"Without its predictor, as in a plain vector store, it scores {score.score:.2f}."]


def story(record: Record) -> list[str]:
    """Say what each stage of a pipeline did, from the rows of its table."""
    sentences, previous = [], None
    for stage in record.stages:
        gain, split = stage.dev_gain, "dev"
        if stage.test_gain:
            gain, split = stage.test_gain, wording.test_name(record)
        if gain is None:
            sentences.append(f"The {stage.name} stage has no score.")
        elif previous and (stage.recipe, stage.dev) == (previous.recipe, previous.dev):
            sentences.append(f"The {stage.name} stage found nothing better on dev.")
        else:
            sentences.append(f"The {stage.name} stage {wording.gains(gain, split)}.")
        previous = stage
    if last := winning_stage(record):
        sentences.append(f"On dev, the result of {last.name} was chosen: it is {subject(record)}.")
        if last is not record.stages[0] and last.dev_gain and last.dev_gain.score <= 0:
            sentences.append(
                "Where dev cannot tell, a training on labels is kept: it usually gains."
            )
    return sentences


def winning_stage(record: Record) -> PipelineStage | None:
    if record.winner is None:
        return None
    own = record.winner.recipe, record.dev_score
    return next((stage for stage in record.stages if (stage.recipe, stage.dev) == own), None)


def _bases(record: Record) -> list[str]:
    chosen = [wording.base(base) for base in record.bases if base.is_chosen]
    others = [wording.base(base) for base in record.bases if not base.is_chosen]
    return [f"The base is {name}, chosen over {' and '.join(others)}." for name in chosen]


def _dimensions(record: Record) -> list[str]:
    recipe = record.winner.recipe if record.winner else {}
    size = recipe.get("linear_map", {}).get("dimensions")
    if size is None:
        return []
    beside = ", beside those of its rare words" if "rare_words" in recipe else ""
    return [
        f"Its map needs only {size} dimensions{beside}: fewer than the model's, at no cost on dev."
    ]


def _alternatives(record: Record, decision: Decision) -> list[str]:
    """Name the alternatives that are ahead of the winner. A hybrid must have been so on dev too."""
    sentences = []
    for line in record.baselines:
        gain, split = line.dev_gain, "dev"
        if line.test_gain:
            gain, split = line.test_gain, wording.test_name(record)
        if gain is None or line.dev_gain is None or line is decision.instead:
            continue
        sure = "more than noise" if gain.high < 0 and line.test_gain else "not certain"
        lead = f"{-gain.score:.2f} on {split}, which is {sure}"
        if (
            line.kind == "hybrid"
            and line.is_of_the_winner
            and max(gain.score, line.dev_gain.score) < 0
        ):
            verb = "use" if gain.high < 0 else "try"
            sentences.append(f"If you can run a hybrid search, {verb} {line.name}: it adds {lead}.")
        elif line.kind == "reindexed" and gain.score < 0:
            sentences.append(f"Re-indexing, with --sides both, would add {lead}.")
    return sentences


def present(record: Record) -> BaselineScores | None:
    """Find the baseline that is the user's prompt, or else what their embedder comes with."""
    return next((b for b in record.baselines if b.kind in ("present", "documented", "none")), None)


def caveats(record: Record) -> list[str]:
    """List what a reader must know before trusting the figures."""
    return [*alerts(record), *further_caveats(record)]


def alerts(record: Record) -> list[str]:
    """List what is said before all else: texts that cannot be read, and a run that is not over."""
    notes = []
    if record.unknown_tokens:
        notes.append(wording.unknown_tokens(record.base, record.unknown_tokens))
    if record.state != "finished":
        limit = "time limit"
        if record.settings.get("max_tokens"):
            limit = "limit of time or tokens" if record.settings["time_limit"] else "token budget"
        cause = {
            "running": "This run had not ended when the report was written.",
            "interrupted": "This run was interrupted.",
            "out of time": f"The {limit} cut this run short.",
        }[record.state]
        notes.append(f"{cause} Run the command again to go on from here.")
    return notes


def further_caveats(record: Record) -> list[str]:
    """List the caveats that are no alerts."""
    notes = [wording.cost(cost) for cost in record.costs if cost.gain.high < 0]
    notes += _of_the_data(record)
    if record.winner and record.winner.cut_texts:
        notes.append(wording.cut(record.winner.cut_texts))
    if record.ended_early:
        notes.append(
            "None of the first prefixes clearly gained, so the others were not tried. `grid` tries "
            "them all."
        )
    if training := record.training:
        chosen = [c for c in training.courses if c.dev or not wording.is_tuning(record)]
        notes += [wording.diverged(len(c.losses), c.kept_step) for c in chosen if c.diverged]
        if record.generator == "finetune":
            notes.append("The model before training is a logistic regression on frozen vectors.")
        if training.corpus.cut_texts and training.corpus.kind != "texts":
            notes.append(wording.cut_in_training(training.corpus))
        if training.refitted:
            notes.append(
                "The saved model was trained again with dev's labels too. The dev score is that of "
                "the best trial, so `evaluate` on dev scores the model higher."
            )
        if training.whitening_dropped:
            notes.append(
                "The whitening was fitted before training, so it is dropped. "
                "`prompt_search.whiten` fits a new one."
            )
    if wording.is_cross_fitted(record):
        notes.append(
            "The winner's dev score is cross-fitted: each item met a whitening that was fitted "
            "without it. The saved one is fitted on all of dev, so `evaluate` scores it otherwise."
        )
    return notes + _of_the_fit(record)


def _of_the_fit(record: Record) -> list[str]:
    notes, recipe = [], record.winner.recipe if record.winner else {}
    if "linear_map" in recipe and not (record.training and record.training.refitted):
        notes.append(
            "For the dev score, each item met a linear map that was fitted without it. The saved "
            "map has learned all of dev, so scoring it on dev again would flatter it."
        )
    elif record.winner and record.winner.refusals and not record.training:
        notes.append(
            "The saved predictor has learned all of dev, so scoring it there would flatter it."
        )
    is_fitted_to_answers = "linear_map" in recipe and record.dev.metric == "ndcg@10"
    if is_fitted_to_answers and record.test:
        notes.append(
            "On dev, a query's answer was new to the fit. On test, the fit may have seen other "
            "queries with the same answer. So for new documents, expect the gain on dev."
        )
    notes += [wording.cost(cost) for cost in record.costs if cost.gain.high >= 0]
    is_trained_on_own = "weights" in recipe and record.dev.is_own
    has_new_scale = is_trained_on_own or recipe.keys() & {"linear_map", "rare_words"}
    if has_new_scale and not (record.winner and record.winner.thresholds):
        notes.append(
            "The winner's cosines have a new scale, so set any similarity threshold again."
        )
    return notes


def _of_the_data(record: Record) -> list[str]:
    notes, dev, unit = [], record.dev, wording.unit(record.dev)
    sets = [part for data in (dev, record.test) if data for part in data.parts or [data]]
    if starter := next((data for data in sets if data.name.startswith("starter:")), None):
        notes.append(f"Scored on `starter`, the bundled, model-labelled set ({starter.name}).")
    notes += [f"{d.name}: {d.note}" for d in dev.parts or [dev] if d.has_caveat]
    splits = [dev, record.test] if record.folds is None else [dev]
    notes += [wording.copies(data) for data in splits if data and data.copies]
    if record.test and record.test.seen:
        notes.append(
            f"Test {unit} that helped to choose the starting model, which flatters the test "
            f"scores: {record.test.seen:,}. `pipeline` holds a part out before it searches."
        )
    if record.test is None:
        notes.append(
            "There is no test data. The winner was chosen on dev, which flatters its dev score: "
            "give --test-data for a fair one."
        )
    if record.folds:
        same = record.folds.count(record.winner.template) if record.winner else 0
        notes.append(
            f"The data is small, so the search was repeated without each of {len(record.folds)} "
            f"folds, and scored on that fold. The winner's template won {same} of those searches."
        )
    if record.shared_items:
        notes.append(f"Dev {unit} that are also in the test data: {record.shared_items:,}.")
    if doubt := _doubt(record):
        notes.append(
            f"The data is too small to tell the leaders apart: on {dev.items:,} {unit} a score is "
            f"good to about ±{doubt:.1f}, and the runner-up is within noise of the first."
        )
    return notes


def _doubt(record: Record) -> float:
    if record.training or record.winner is None or len(record.entries) < 2:
        return 0
    score, gap = record.winner.dev.score, record.entries[1].gap
    reach = (score.high - score.low) / 2
    return reach if reach > _TOO_WIDE and gap and gap.high >= 0 else 0

"""What to do about a run: the one decision that every page, the terminal and the JSON give."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Literal, NamedTuple

from reports import updates, wording
from reports.record import WINNER, BaselineScores, Compared, Record, Score
from reports.wording import TINY

Action = Literal["switch", "keep", "other", "confirm"]

_PROMISING = "Promising: confirm on more data."


class Decision(NamedTuple):
    """An action, with the words for it and for its reason."""

    action: Action
    headline: str
    reason: str
    instead: BaselineScores | None = None
    """This is the thing to use, if that is not the winner."""

    @property
    def text(self) -> str:
        """Give the headline and the reason as one paragraph."""
        return f"{self.headline} {self.reason}"


def decide(record: Record, name: str = "") -> Decision:
    """Judge the winner against the strongest thing that the user could do without it.

    The first baseline is what the user has now. Test decides, where there is a test score.
    """
    if record.is_stage and record.winner and not name:
        return _as_a_stage(record)
    decision = _among_the_options(record, name or subject(record))
    if record.update and record.baselines[0].test_gain:
        return _as_an_update(record, decision)
    return decision


def _among_the_options(record: Record, name: str) -> Decision:
    if record.winner is None:
        what = "checkpoint" if record.training else "candidate"
        reason = f"No {what} has been scored on all of dev, so there is no winner."
        return Decision("keep", "No result yet: keep what you have.", reason)
    gains = [(line, gain) for line in options(record) if (gain := gain_over(record, line))]
    if not gains or gains[0][0] is not record.baselines[0]:
        return Decision("confirm", "Not compared yet.", "What you have now has not been scored.")

    (present, over_present), (strongest, gain) = gains[0], min(gains, key=lambda g: g[1].score)
    reasons = [*_cautions(record), _comparison(record, name, strongest, gain)]
    if is_on_other_data(record):
        return Decision("confirm", "No verdict without your data.", " ".join(reasons))
    if gain.score < TINY:
        best, over_best = _with_any_hybrid(record, strongest, gain)
        lead = over_present.score - over_best.score
        is_sure = over_present.low > 0 or over_best.high < 0 or (best.lead and best.lead.low > 0)
        if lead >= TINY and is_sure:
            better = wording.option(best)
            if not record.update:  # which has its own words for that
                gained = f"Against {wording.option(present)}, {better} gains {lead:.2f} points."
                reasons.insert(-1, gained)
            return Decision("other", f"Use {better} instead.", " ".join(reasons), best)
    if strongest is not present:
        reasons.append(_comparison(record, name, present, over_present))
    if gain.score < TINY:
        return Decision("keep", _keeping(present), " ".join(reasons), present)
    for line in options(record):
        if line.predictor and not line.predictor.is_plain and gain_over(record, line) is None:
            reasons.append(f"There was no time to score {line.name}, which may be as good.")
            return Decision("confirm", "Promising: finish the run to confirm.", " ".join(reasons))
    to_be_sure_of = over_present if record.update else gain  # an update asks about one model
    if to_be_sure_of.low > 0 and record.test_score:
        return Decision("switch", f"Switch to {name}.", " ".join(reasons))
    return Decision("confirm", _PROMISING, " ".join(reasons))


def _as_a_stage(record: Record) -> Decision:
    """Weigh a stage against its start alone. The pipeline gives the advice, so it has none."""
    alone = record.model_copy(update={"baselines": record.baselines[:1]})
    action, _, reason, _ = _among_the_options(alone, "this stage's result")
    return Decision(
        action, "This is one stage of a pipeline, whose report says what to do.", reason
    )


def _as_an_update(record: Record, decision: Decision) -> Decision:
    """Weigh what only an update has: the same rows again, new classes, and the old ones."""
    assert record.update
    previous, (action, headline, reason, instead) = record.baselines[0], decision
    if action == "keep":
        instead = _for_new_classes(record)
    gain = updates.gain(record, instead)
    assert gain
    is_chance = record.update.is_repeat and gain.low <= 0
    adds_classes = record.update.new_classes > 0 and gain.score >= 0
    if is_chance or (action == "keep" and not adds_classes):
        reason = " ".join([reason, *updates.of_keeping(record)])
        return Decision("keep", _keeping(previous), reason, previous)
    if updates.harms_old_classes(record, instead):
        action, headline = "confirm", "Better on the whole, but worse on the old classes."
    elif action == "keep" or (instead and gain.low <= 0):
        action, headline = "confirm", _PROMISING
    elif instead and instead.kind == "refitted":
        action, headline = "switch", f"Switch to {instead.name}."
    return Decision(
        action, headline, " ".join([*updates.sentences(record, instead), reason]), instead
    )


def _for_new_classes(record: Record) -> BaselineScores | None:
    """Choose between the winner, as None, and the refitted predictor. Both can give new classes."""
    for line in record.baselines:
        if line.kind == "refitted" and line.test_gain and line.test_gain.score < TINY:
            return line
    return None


def stands_for(record: Record) -> str | None:
    """Name what a run's `model/` is to hold, which is nothing until the run has ended.

    On the user's data, it is what the verdict recommends, or else what they had. On a public set
    it is the winner, so that test never chooses a figure.
    """
    if record.winner is None or not record.has_ended:
        return None
    instead = decide(record).instead
    if instead is None or not record.dev.is_own:
        return WINNER
    if instead.kind == "previous":  # it was fitted to other rows, however alike it looks
        return instead.name
    is_winner = (instead.recipe, instead.predictor) == (
        record.winner.recipe,
        record.winner.predictor,
    )
    return WINNER if is_winner else instead.name


def decide_among(runs: Sequence[Compared]) -> Decision:
    """Judge the best of the later runs against the first, and against its own baselines."""
    record = challenger(runs)
    if record is None:
        reason = (
            "No other run has a winner on the first one's data, so their scores do not compare."
        )
        decision = Decision("confirm", "Score these runs on the same data first.", reason)
    else:
        decision = decide(record, among_runs(record))
    notes = dict.fromkeys(run.note for run in runs if run.note)
    return decision._replace(reason=" ".join([decision.reason, *notes]))


def challenger(runs: Sequence[Compared]) -> Record | None:
    """Give the later run that is best on dev, with the first run as what the user has now."""
    comparable = [(run.dev_gap or run.test_gap, run) for run in runs[1:]]
    ranked = [(gap.score, run) for gap, run in comparable if gap]
    if not ranked:
        return None
    first, (_, best) = runs[0].record, max(ranked, key=lambda each: each[0])
    if best.as_update:
        return best.as_update
    assert first.winner and best.record.winner
    present = BaselineScores(
        kind="before",
        name=first.folder,
        template=None,
        dev=first.dev_score,
        test=first.test_score,
        dev_gain=best.dev_gap,
        test_gain=best.test_gap,
    )
    winner = best.record.winner
    if best.test_gap is None:  # the two have only dev in common
        winner = winner.model_copy(update={"test": None})
    others = (line for line in options(best.record) if line.kind not in ("before", "previous"))
    own = [line.model_copy(update={"lead": None}) for line in others]
    footprints = dict(best.record.footprints)
    if WINNER in first.footprints:
        footprints[first.folder] = first.footprints[WINNER]
    changes = {"baselines": [present, *own], "winner": winner, "footprints": footprints}
    return best.record.model_copy(update=changes | {"update": None})


def among_runs(record: Record) -> str:
    """Name a run's winner beside other runs, by the folder that gives it."""
    return str(PurePath(record.folder, "winner")) if record.kept_baseline else record.folder


def subject(record: Record) -> str:
    """Name what the run has made."""
    return "the trained model" if record.training and record.training.kept else WINNER


def options(record: Record) -> list[BaselineScores]:
    """List what the user could do without this run. A pipeline's earlier stage is part of it."""
    lines = [line for line in record.baselines if not line.is_of_the_winner]
    if record.stages:
        return [line for number, line in enumerate(lines) if not number or line.kind != "before"]
    return lines


def gain_over(record: Record, line: BaselineScores) -> Score | None:
    """Give the winner's gain on test, or on dev if the winner has no test score."""
    return line.test_gain if record.test_score else line.dev_gain


def is_on_other_data(record: Record) -> bool:
    """Say whether a model was trained on the user's texts, and scored only on the default data."""
    if record.training is None:
        return False
    return record.training.corpus.is_own and record.selection.is_default


def _keeping(present: BaselineScores) -> str:
    if present.kind in ("present", "documented"):
        return "Keep your prompt."
    if present.kind == "none":
        return "Keep your model as it is."
    return f"Keep {present.name}."


def _cautions(record: Record) -> list[str]:
    sentences = [wording.not_your_data(record.dev)] if is_on_other_data(record) else []
    if record.training and record.training.kept is None and not record.stages:
        sentences.append("Training did not improve the score on dev enough to be kept.")
    return sentences


def _with_any_hybrid(
    record: Record, strongest: BaselineScores, gain: Score
) -> tuple[BaselineScores, Score]:
    """Whoever is to run word overlap can mix the winner in, if that is better still."""
    for line in record.baselines:
        theirs = gain_over(record, line)
        is_mixed = strongest.kind == "overlap" and line.kind == "hybrid" and line.is_of_the_winner
        if is_mixed and theirs and gain.score - theirs.score >= TINY:
            return line, theirs
    return strongest, gain


def _comparison(record: Record, name: str, line: BaselineScores, gain: Score) -> str:
    ours = name if name == among_runs(record) else name.capitalize()
    theirs = wording.option(line)
    if gain.low == gain.high == 0:
        return f"{ours} scores exactly as {theirs} does."
    split = wording.test_name(record) if record.test_score else "dev"
    if round(gain.score, 2) == 0:
        return f"{ours} is level with {theirs} on {split}."
    verb = "beats" if gain.score >= 0 else "loses to"
    lead = f"{ours} {verb} {theirs} by {abs(gain.score):.2f} points"
    if record.test_score is None and gain.low > 0:
        return f"{lead} on dev, where it was chosen, so only other data can show that this is real."
    return f"{lead} on {split}, which is {wording.how_sure(gain)}."

"""The run record: all that a report shows, as one JSON value. Scores are ×100."""

from typing import Annotated, Any, Literal, TypeVar
from zlib import crc32

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer

FORMAT = 6
WINNER = "the winner"

State = Literal["finished", "running", "interrupted", "out of time"]
Answer = Literal["labels", "label sets", "matches", "rankings"]

Texts = TypeVar("Texts")
Private = Annotated[Texts, Field(exclude=True)]
"""This holds the user's own texts. They are on the page of examples, and in no stored record."""

_SENTENCE_ENDS = tuple(".!?。！？")
_LONGEST_SENTENCE, _LONGEST_NAME, _KEPT = 30, 100, 20  # characters of a label


def shareable(label: str) -> str:
    """Shorten a label that is a text in itself, such as a reply. A code tells like ones apart."""
    longest = _LONGEST_SENTENCE if label.endswith(_SENTENCE_ENDS) else _LONGEST_NAME
    if len(label) <= longest:
        return label
    return f"{label[:_KEPT]}… ({crc32(label.encode(errors='replace')):08x})"


Label = Annotated[str, PlainSerializer(shareable, when_used="json")]


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Score(Value):
    """A score, or a paired difference of two, with its 95% bootstrap interval."""

    score: float
    low: float
    high: float
    items: int


class Metric(Value):
    """The views put a task's metric into these words."""

    name: str
    unit: str
    """This says what its items are, such as "pairs"."""
    columns: tuple[str, ...] = ()
    """These head its table of mistakes: the text, what was wanted and what was found.
    Without them, it is a table of pairs."""
    counts_cases: bool = False
    """This says whether mistakes with the same answer, wanted and found, are counted together."""


class Data(Value):
    """This describes the data that a score was measured on."""

    name: str
    source: str
    metric: str
    about_metric: Metric
    items: int
    fingerprint: str
    pool: int = 0
    """This is the number of texts that each item is searched for in."""
    note: str = ""
    is_own: bool = False
    """Whether it is the user's own data, which has nobody to credit."""
    has_caveat: bool = False
    """This says whether the note holds anything that a reader of the scores must know."""
    split: Literal["whole", "dev", "sample", "held_out"] = "whole"
    """This says which part of its file it is."""
    parts: list["Data"] = []
    """If there are several data sets, whose scores are averaged, this describes each."""
    copies: int = 0
    """This counts the items that are a copy or a near copy of an earlier one."""
    seen: int = 0
    """This counts the items that helped to choose the model that a training began with."""


class Selection(Value):
    """This records how a run's data was asked for, so that a later command can have the same."""

    data: list[str]
    test_data: list[str]
    task: str | None = None
    columns: list[str] = []
    holdout: float | None = None
    sample: int | None = None
    seed: int = 0
    dev_share: float = 1
    """This share of what is not held out is dev. The rest is to train on."""
    near_copies: bool = False
    """If true, near copies are kept together. Older runs divided their file without."""
    pool: str | None = None
    """This folder has the documents that the data's questions name."""
    folder: str = ""
    """The paths are relative to this folder."""
    is_default: bool = False
    """This is true if the user named no data."""
    chosen_on: str = ""
    """These hash the user's items that the model was chosen on, in this run or before it."""
    trained_on: str = ""
    """These hash the user's items that the model was trained on, in this run or before it."""
    held_out: str = ""
    """These hash the user's items that have only been tested on, in this run or before it."""
    content: str = ""
    """This hashes all the user's rows with their labels, in whatever order they stand."""
    is_update: bool = False
    """If true, what is held out stays so, and nothing that was learned from is tested on."""


class Skipped(Value):
    why: str
    count: int
    lines: list[int]
    """These are the first few."""
    is_data: bool = True
    """A blank line, a title and a header are no data."""


class Understood(Value):
    """This records how a user's file was read."""

    file: str
    task: str
    columns: dict[str, str]
    """This maps each role to its column."""
    rows: int
    """This counts the rows that were read."""
    unit: str
    """This says whether `Skipped.lines` counts lines or rows."""
    skipped: list[Skipped]
    notes: list[str]

    @property
    def lost(self) -> bool:
        """Say whether a row of data was skipped."""
        return any(each.is_data for each in self.skipped)


class Place(Value):
    """Where an item stands in the user's file, as a spreadsheet numbers its rows."""

    file: str = ""
    rows: list[int] = []
    """A repeated item has several, and one of a public set has none."""


class Mistake(Place):
    texts: list[str]
    wanted: str
    found: str
    kind: str = ""
    split: str = "dev"
    before: str = ""
    """This is what the first baseline found."""
    instead: str = ""
    """This is the wrong document that a query ranks highest."""
    alike: int = 0
    """So many texts of its label were given the same wrong one."""
    part: int = 0
    """Of several data sets, this is the index of the one that the mistake is from."""


class Tally(Value):
    items: int
    wrong: int


class KindOfError(Value):
    name: str
    count: int
    worst: list[Place]


class Rates(Value):
    precision: float | None
    """This is None if no text was given the class."""
    recall: float | None
    """This is None if no text has the class."""


class ClassScores(Value):
    label: Label
    count: int
    before: Rates | None
    after: Rates


class Confusion(Value):
    label: Label
    given: Label
    count: int


class Failures(Value):
    """Where the system that a run stands for goes wrong."""

    of: str
    against: str | None
    """This names what the user had, unless the run stands for just that."""
    rule: str
    """This says when an item counts as right."""
    splits: dict[str, Tally]
    """These go by `dev` and `test`."""
    kinds: list[KindOfError]
    classes_on: list[str] = []
    """The classes and the confusions are counted on these splits."""
    classes: list[ClassScores] = []
    """The weakest come first."""
    confusions: list[Confusion] = []
    """Only the commonest few are kept."""


class Doubt(Place):
    """A row whose label is probably wrong."""

    label: Label
    suggested: Label
    chance: float
    """This estimates the chance that the label is wrong, from 0 to 1."""
    text: Private[str] = ""


class LookAlike(Value):
    labels: tuple[Label, Label]
    texts: int
    """So many texts of the two were given one of the two."""
    swapped: int
    """So many of those were given the other one."""


class CurvePoint(Value):
    texts: int
    score: float


class Advice(Value):
    """What a quick classifier, cross-fitted on the user's present vectors, says of their labels."""

    checked: int
    doubts: list[Doubt]
    """The surest come first."""
    look_alikes: list[LookAlike]
    enough: int
    rare: dict[Label, int]
    """These classes have fewer texts to learn from than `enough`."""
    curve: list[CurvePoint]
    last_gain: Score | None
    """This is the paired gain from the curve's last point but one to its last."""


class Entry(Value):
    """One candidate's line on the leaderboard."""

    key: str
    template: str
    recipe: dict[str, Any]
    generator: str
    parent: str | None
    step: str
    status: Literal["full", "partial", "failed"]
    precision: str
    seconds: float
    """The candidate was first scored this far into the search."""
    dev: Score | None = None
    gap: Score | None = None
    """This is its score less the first entry's, on the items that both saw."""
    error: str = ""


class Ancestor(Value):
    """One template in the winner's line of descent."""

    key: str
    gain: Score | None
    """The gain is over the step before, on the items that both saw."""


class Lead(Value):
    """The moment at which a candidate took the lead."""

    key: str
    seconds: float


class Result(Value):
    """A recipe's score on all of a data set."""

    score: Score
    resamples: list[float]
    """These are the bootstrap's scores. All runs draw the same resamples, so they compare in pairs.
    """
    parts: list[Score] = []


class Change(Value):
    """An item that one of two recipes gets right, and the other wrong."""

    texts: list[str]
    wanted: str
    before: str
    after: str


class Changes(Value):
    """This says what the winner changes on dev, against the first baseline."""

    against: str
    rule: str
    """This says when an item counts as right."""
    fixed: int
    broken: int
    some_fixed: Private[list[Change]] = []
    some_broken: Private[list[Change]] = []


class SpeedAndSize(Value):
    """The speed and the size of a recipe."""

    texts_per_second: float | None
    """This is in float32 on the run's device and texts, if the run had to embed with its base."""
    parameters: int | None
    dimensions: int


class Nearest(Value):
    """The best recipe that a format can express, with its parts still to be fitted."""

    recipe: dict[str, Any]
    dev: float


class Gain(Value):
    """This says where one stage of a search got to, and by how much it beat what came before."""

    template: str
    dev: Score
    test: Score | None
    over: str
    dev_gain: Score | None
    test_gain: Score | None


class Answering(Value):
    """A predictor: how a system turns its vectors into answers."""

    title: str
    settings: dict[str, Any]
    gives: Answer | None
    """This is None where it only scores pairs."""
    holds: str
    """This says what its files keep of the user's data."""
    uses_model: bool
    is_plain: bool
    """If true, its answers are those that the vectors give alone."""


class PredictorScore(Value):
    title: str
    dev: Score
    is_chosen: bool


class Refusal(Value):
    """What one value of `reject` does."""

    reject: float
    refused: float
    """This share of the texts is handed to a person."""
    score: float
    """This is on the rest."""


class Threshold(Value):
    """What comes of calling the pairs duplicates from this similarity up."""

    value: float
    precision: float
    recall: float
    is_saved: bool


class Winner(Value):
    template: str
    recipe: dict[str, Any]
    """This is the template with its read-out. The scores are of it with its predictor."""
    dev: Result
    test: Result | None
    cut_texts: int
    example: Private[str] = ""
    """This is a dev text within its template, as the model sees it."""
    exports: list[str] = ["onnx"]
    """These formats can express the recipe."""
    nearest: dict[str, Nearest] = {}
    """This has the other formats, where the run has scored a recipe that they can express."""
    changes: Changes | None = None
    predictor: Answering | None = None
    vectors_alone: Gain | None = None
    """This is what an export or a vector store gets, if the predictor gives other answers."""
    refusals: list[Refusal] = []
    thresholds: list[Threshold] = []


class BaselineScores(Value):
    kind: str
    """This is its key in the JSON."""
    name: str
    template: str | None
    dev: Score | None = None
    test: Score | None = None
    dev_gain: Score | None = None
    """A gain is the winner's score less this baseline's."""
    test_gain: Score | None = None
    parts: list[Score] = []
    """These are its scores on each of several data sets: on test, if the run has it."""
    recipe: dict[str, Any] | None = None
    lead: Score | None = None
    """This is its gain on test over the first baseline."""
    precision: str = "float32"
    predictor: Answering | None = None
    is_of_the_winner: bool = False
    """If true, it is made from the run's own result, and so is not to be had without it."""


class Finalist(Value):
    """A candidate that has met the whole pool."""

    recipe: dict[str, Any]
    dev: Score


class Deployment(Value):
    """This says what it takes to put the winner in the place of the present prompt."""

    prefix: str | None
    """An existing embedder's client is to put this before a text, or before a query."""
    document_prefix: str | None
    """It is to put this before a document, where there are queries and documents."""
    needs_reindexing: bool
    plain_prefix: str | None = None
    """This is the best prefix by itself, for those who can change nothing else."""
    maps_stored_vectors: bool = False
    """If true, the winner is a linear map of the vectors that the user has now."""


class SideEffect(Value):
    """This says what fitting or training did to the score on texts that it was not for."""

    name: str
    shipped: Score
    winner: Score
    gain: Score


class Base(SpeedAndSize):
    """One of several models that were raced."""

    name: str
    dev: Score | None
    """This is the score of its best recipe before any prompt, unless it lost on a smaller pool."""
    is_chosen: bool


class FittedOn(Value):
    """The texts that a whitening was fitted on."""

    name: str
    texts: int
    test_texts_removed: int
    dev_texts_removed: int
    cross_fitted: bool
    """If true, the texts are dev's own, and each dev pair was scored by a fit to the others."""


class ReadoutSearch(Value):
    tried: int
    seconds: float
    fit: FittedOn | None
    entries: list[Entry]
    """Only the best few are kept."""
    words: Gain
    """This is the first stage's winner."""
    readout: Gain | None
    """This is None if nothing beat the words alone."""


class TrainedOn(Value):
    name: str
    kind: str
    examples: int
    repeats_removed: int
    dev_removed: int
    """This counts the examples that were left out for holding a dev text."""
    test_removed: int
    fingerprint: str
    is_own: bool = False
    """This is true if the user gave these texts, and not the name of a public corpus."""
    cut_texts: int = 0
    """This counts the texts that lost their end in training."""
    cut_at: int = 0
    """They were cut at this many tokens."""


class DevScore(Value):
    """An evaluation on dev, after a step of training."""

    step: int
    score: float
    low: float
    high: float
    alignment: float
    uniformity: float


class TrainingTrial(Value):
    """One seed's training, or one candidate prompt's."""

    name: str
    seed: int
    choices: dict[str, str]
    """These are a candidate prompt's template and hyperparameters."""
    losses: list[float]
    looks: list[DevScore]
    kept_step: int
    diverged: bool
    seconds: float
    dev: Score | None
    """This is the score of the kept checkpoint, on all of dev."""
    test: Score | None


class Spread(Value):
    mean: float
    deviation: float
    """This is the sample standard deviation."""
    seeds: int


class Slot(Value):
    """This says what one of a soft prompt's vectors has become."""

    token: str | None
    nearest: list[str]
    moved: float


class Training(Value):
    corpus: TrainedOn
    steps: int
    """This is the number of steps that were planned."""
    batch_size: int
    look_items: int
    """Each evaluation during training was on this many dev items."""
    courses: list[TrainingTrial]
    kept: str | None
    """This names the course that was kept. It is None if none beat the model as it was given."""
    dev: Spread | None
    test: Spread | None
    whitening_dropped: bool
    slots: list[Slot]
    refitted: bool = False
    """If true, the kept course was repeated with dev's labels too, and that is the saved model."""


class PipelineStage(Value):
    name: str
    """The stage's folder, within the pipeline's, has the same name."""
    state: State
    seconds: float
    recipe: dict[str, Any] | None
    dev: Score | None
    test: Score | None
    over: str
    dev_gain: Score | None
    test_gain: Score | None


class Replacement(Value):
    """This says what it would mean to put one system in the place of an earlier run's model."""

    keeps_vectors: bool
    """If true, vectors that the earlier model made for an index stay valid."""
    old_classes: Score | None = None
    """This is its score on the held-out texts of the earlier model's classes."""
    old_classes_gain: Score | None = None


class Update(Value):
    """A run that follows another. The earlier one's model is its first baseline."""

    run: str
    model: str
    """This hashes the earlier model."""
    is_repeat: bool = False
    """If true, the same command has had the same rows before."""
    new_classes: int = 0
    options: dict[str, Replacement] = {}
    """These go by a baseline's name, or by `WINNER`."""


class Record(Value):
    format: int = FORMAT
    state: State
    folder: str
    base: str
    generator: str
    settings: dict[str, str | int | float | bool | None]
    versions: dict[str, str]
    dev: Data
    test: Data | None
    selection: Selection
    shared_items: int
    """This counts the dev items that the test data has too."""
    seconds: float
    search_seconds: float = 0
    passes: float = 0
    """This counts the items scored in choosing, as a multiple of the dev data's size."""
    entries: list[Entry] = []
    """These are the templates, best first, before any read-out search."""
    ended_early: bool = False
    """If true, none of the first prefixes gained enough for the others to be tried."""
    leads: list[Lead] = []
    path: list[Ancestor] = []
    winner: Winner | None = None
    baselines: list[BaselineScores] = []
    readout: ReadoutSearch | None = None
    predictors: list[PredictorScore] = []
    """These were tried on the winner's vectors."""
    vectors_metric: Metric | None = None
    """These are the words for a score of vectors alone."""
    training: Training | None = None
    stages: list[PipelineStage] = []
    """A pipeline's record is that of its best stage, with these added."""
    track: Data | None = None
    """The entries raced on this data, if that was a part of dev with a smaller pool."""
    finalists: list[Finalist] = []
    folds: list[str] | None = None
    """If the test score is cross-validated, this lists the template that won without each fold."""
    deployment: Deployment | None = None
    costs: list[SideEffect] = []
    bases: list[Base] = []
    footprints: dict[str, SpeedAndSize] = {}
    """These go by a baseline's name, or by `WINNER`."""
    command: str = ""
    """This is the generator that the user asked for, if the base called for another."""
    is_stage: bool = False
    """This is true of a run within a pipeline's folder."""
    stands_for: str | None = WINNER
    """This names what `model/` holds: `WINNER` or a baseline. It is None until the run ends."""
    unknown_tokens: float = 0
    """The base's tokenizer does not know this share of the tokens of dev."""
    update: Update | None = None
    failures: Failures | None = None
    mistakes: Private[list[Mistake]] = []
    """These are the errors that `failures` counts, the worst first."""
    advice: Advice | None = None

    @property
    def has_ended(self) -> bool:
        """Say whether the run came to its end, which may have been its time limit."""
        return self.state in ("finished", "out of time")

    @property
    def kept_baseline(self) -> BaselineScores | None:
        """Give the baseline that `model/` holds, if that does not hold the winner."""
        return next((line for line in self.baselines if line.name == self.stands_for), None)

    @property
    def dev_score(self) -> Score | None:
        return self.winner.dev.score if self.winner else None

    @property
    def test_score(self) -> Score | None:
        return self.winner.test.score if self.winner and self.winner.test else None


class Compared(Value):
    """A run beside others. Its gaps are to the first run, where both used the same data."""

    record: Record
    dev_gap: Score | None
    test_gap: Score | None
    link: str = ""
    """This leads from the comparison's page to the run's own."""
    as_update: Record | None = None
    """This is its record as an update of the first run, on items that neither has learned from."""
    note: str = ""
    """This says why a run of the same task has no gap on such items."""

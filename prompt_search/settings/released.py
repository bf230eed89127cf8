"""The options of the first release, which stored runs hold under names and in orders of their own.

Nothing is ever added here. A later option is stored by `Settings.later_options`.
"""

# The keys of a pipeline's file, in the order in which it writes them.
FIRST_TOP_KEYS = (
    *("stages", "base", "template", "data", "test_data", "trust_remote_code", "data_dir"),
    *("encoding", "seed", "time_limit", "device", "cache", "corpus", "max_steps"),
)
"""These went into the name of a pipeline's default folder even while they were unset."""
TOP_KEYS = (
    *("base", "template", "baseline", "document_baseline", "domain", "compare", "data"),
    *("test_data", "task", "columns", "holdout", "sample", "trust_remote_code", "data_dir"),
    *("encoding", "seed", "time_limit", "device", "cache", "corpus", "max_steps"),
)
_TRAINER_KEYS = (
    *("corpus", "unlabelled", "second_template", "views", "denoising", "head", "temperature"),
    *("sentence_tokens", "batch_size", "learning_rate", "epochs", "max_steps", "precision"),
    "held_tokens",
)
STAGE_KEYS = {
    "search": (
        *("generator", "max_candidates", "exhaustive", "readout_search", "corpus", "precision"),
    ),
    "optiprompt": (
        *_TRAINER_KEYS,
        *("freeze_lm", "deep", "extra_vectors", "lm_learning_rate", "max_candidates"),
    ),
    "train": (*_TRAINER_KEYS, "seeds"),
}

RELEASED_OPTIONS = {
    *TOP_KEYS,
    *(key for keys in STAGE_KEYS.values() for key in keys),
    *("model", "out", "progress", "dev_share", "max_length", "readout", "sides"),
    *("workers", "storage", "study"),
}

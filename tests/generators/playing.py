import zlib

from prompt_search import Context, Trial
from prompt_search.runs.study.study import quiet_optuna
from prompt_search.runs.study.suggest import Suggester

TEXTS = ["A dog runs.", "Prices rose in March", "Who wrote this song?", "She is slicing bread."]


def play(generator, model, score, template=None, **more):
    """Run a generator against a made-up score. Gives its rounds, and the trials best first."""
    seen, rounds = {}, []

    def trials():
        return sorted(seen.values(), key=lambda trial: -trial.score)

    draw = Suggester(trials, 0)
    context = Context(model.embedder, model.recipe, template, 0, trials, draw, TEXTS, **more)
    with quiet_optuna():
        for candidates in generator.propose(context):
            rounds.append(candidates)
            for each in candidates:
                seen.setdefault(each.recipe, Trial(each, score(each.recipe.template), 100))
    return rounds, trials()


def arbitrary(template):
    return zlib.crc32(template.encode())

"""How frequency, case and subwords shape the static embeddings, and what removing them gains."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np
from torch.nn.functional import normalize

from embedders.local.static import FREQUENT
from embedders.recipe import Removal
from prompt_search.analysis.bench import Bench
from prompt_search.fitting.whitening import fit_basis
from prompt_search.models.model import Model
from prompt_search.models.removing import with_removals
from reports.analysis import Token, TokenBias

_NAMES = {
    "frequent": f"less the {FREQUENT} most frequent tokens",
    "subwords": "less subwords",
    "case": "in lower case",
    "punctuation": "less punctuation",
    "special": "less the special tokens",
}
_COMMONEST, _SEEN, _ANY = 200, 600, 1000  # how many tokens are drawn of each
_FITTED = 20_000


def token_bias(bench: Bench, counted_in: str, texts: Sequence[str]) -> TokenBias:
    static, kinds = bench.embedder.static, get_args(Removal)
    bare = Model(bench.embedder, bench.recipe.with_readout("static"))
    recipes = [with_removals(bare, kinds[: n + 1], texts).recipe for n in range(len(kinds))]
    steps = zip(kinds, recipes, [bare.recipe, *recipes], strict=False)
    removals = [bench.variant("with every token", bare.recipe, None)]
    removals += [bench.variant(_NAMES[kind], recipe, before) for kind, recipe, before in steps]
    counts, units = static.count(texts), normalize(static.words)
    # The mean over all pairs of different tokens, without forming them.
    anisotropy = (units.sum(0).square().sum() - len(units)) / (len(units) * (len(units) - 1))
    frequent = sorted(recipes[0].frequent, key=lambda token: -counts[token])
    return TokenBias(
        counted_in=counted_in,
        tokens=_sample(bench, counts),
        anisotropy=float(anisotropy),
        frequent=bench.embedder.base.tokenizer.convert_ids_to_tokens(frequent),
        removals=removals,
    )


def _sample(bench: Bench, counts: Counter[int]) -> list[Token]:
    static, rng = bench.embedder.static, np.random.default_rng(0)
    words, ranked = static.words, [token for token, _ in counts.most_common()]
    everything = rng.permutation(len(words))
    drawn = [*ranked[:_COMMONEST], *rng.permutation(ranked)[:_SEEN], *everything[:_ANY]]
    ids = sorted(set(map(int, drawn)) - bench.embedder.tokenizer.special)
    basis = fit_basis(words[everything[:_FITTED]]).values
    places = (words[ids].cpu().numpy() - basis["mean"]) @ basis["axes"][:, :2]
    tokens = []
    for number, (x, y) in zip(ids, places.tolist(), strict=True):
        token = static.token(number)
        kind: Literal["subword", "word"] = "subword" if token.is_subword else "word"
        tokens.append(
            Token(
                text=token.text,
                x=round(x, 4),
                y=round(y, 4),
                count=counts[number],
                has_capital=token.text != token.text.lower(),
                kind="punctuation" if token.is_punctuation else kind,
            )
        )
    return tokens

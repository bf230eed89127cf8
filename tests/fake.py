"""A back end without a model, for tests of what a run does around its scores.

Importing this adds it to the table, so any base whose name starts with `fake:` opens it.
"""

import re
from functools import cache
from zlib import crc32

import numpy as np
import torch

from embedders.backends import BACKENDS, Backend
from embedders.protocol import Embedder, Shipped
from embedders.recipe import Recipe, digest
from embedders.transforms import transformed

FAKE = "fake:words"
WIDTH = 32
BACKENDS["fake"] = Backend("tests.fake:FakeEmbedder", prefixes=("fake:",))


@cache
def drawn(text):
    return np.random.default_rng(crc32(text.encode())).standard_normal(WIDTH, np.float32)


def vector(template, text):
    """Add up a text's words, and blur them by as much as its template happens to."""
    words = sum((drawn(word) for word in re.findall(r"\w+", text.lower())), drawn(""))
    blur = crc32(template.encode()) % 100 / 20
    return words + blur * drawn(template + text)


class FakeEmbedder(Embedder):
    device = torch.device("cpu")

    @classmethod
    def shipped(cls, base, *, pooled, trust_remote_code):
        return Shipped("masked", Recipe(base, backend="fake"))

    @classmethod
    def of(cls, recipe, device, trust_remote_code):
        return cls()

    def key(self, recipe):
        return digest(recipe.to_json())

    def width_of(self, recipe):
        return self.embed(recipe, [""]).shape[1]

    def embed(self, recipe, texts, *, role="default", precision="float32", on_tokens=int):
        rows = [vector(recipe.template_for(role), text) for text in texts]
        on_tokens(self.count_tokens(recipe, texts))
        return transformed(torch.tensor(np.reshape(rows, (-1, WIDTH)), dtype=torch.float32), recipe)

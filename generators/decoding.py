"""T5's decoder, a token at a time, for many beams and many examples at once.

The usual cache holds each beam's whole past and a copy of its example's source, which is
gigabytes for a wide beam. Here the beams are the positions of one sequence. They share the source,
and each token of a common beginning is cached once, with a mask to show a beam only its own past.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from torch.nn.utils.rnn import pad_sequence


class Decoder:
    def __init__(self, model: Any, prompts: Sequence[list[int]]) -> None:
        self._model, self._blocks = model, [block.layer for block in model.decoder.block]
        ids = pad_sequence([torch.tensor(p) for p in prompts], batch_first=True, padding_value=-1)
        seen = (ids >= 0).to(model.device)
        source = model.encoder(ids.clamp(min=0).to(model.device), seen.long()).last_hidden_state
        self._source_mask = seen[:, None, None]
        self._sources = [
            self._project(cross.EncDecAttention, source) for _, cross, _ in self._blocks
        ]
        # For each block, the keys and the values: [examples, heads, cached tokens, width / heads].
        self._pasts = [(keys[:, :, :0], values[:, :, :0]) for keys, values in self._sources]
        self._paths = torch.empty(1, 0, dtype=torch.long)  # each beam's tokens in that cache

    def start(self) -> Tensor:
        """Take the first step, which has one beam."""
        return self.step(
            torch.tensor([0]), torch.tensor([self._model.config.decoder_start_token_id])
        )

    def step(self, parents: Tensor, tokens: Tensor) -> Tensor:
        """Extend the beams `parents` by `tokens`.

        Gives the next token's log-probability, averaged over the examples: [beams, vocabulary].
        """
        device, decoder = self._model.device, self._model.decoder
        alive, paths = self._paths[parents].unique(return_inverse=True)
        self._paths = torch.cat([paths, len(alive) + torch.arange(len(tokens))[:, None]], dim=1)
        bias = self._bias(len(alive) + len(tokens))
        states = decoder.embed_tokens(tokens.to(device)).expand(len(self._source_mask), -1, -1)
        for number, (own, cross, feed_forward) in enumerate(self._blocks):
            normed = own.layer_norm(states)  # [examples, beams, width]
            old, new = self._pasts[number], self._project(own.SelfAttention, normed)
            keys, values = (torch.cat([old[n][:, :, alive], new[n]], dim=2) for n in (0, 1))
            self._pasts[number] = keys, values
            states = states + self._attend(own.SelfAttention, normed, (keys, values), bias)
            normed, source = cross.layer_norm(states), self._sources[number]
            states = states + self._attend(cross.EncDecAttention, normed, source, self._source_mask)
            states = feed_forward(states)
        return self._predict(decoder.final_layer_norm(states)).cpu()

    def _bias(self, cached: int) -> Tensor:
        """Build the attention bias: relative positions along a beam's path, and -inf off it."""
        beams, length = self._paths.shape
        by_distance = self._blocks[0][0].SelfAttention.compute_bias(length, length)[0, :, -1:]
        bias = by_distance.new_full((len(by_distance), beams, cached), -torch.inf)
        paths = self._paths.to(bias.device).expand(len(bias), -1, -1)  # [heads, beams, length]
        scattered: Tensor = bias.scatter(2, paths, by_distance.expand_as(paths))
        return scattered[None]

    def _predict(self, states: Tensor) -> Tensor:
        config = self._model.config
        if getattr(config, "scale_decoder_outputs", config.tie_word_embeddings):
            states = states * config.d_model**-0.5
        total = states.new_zeros(states.shape[1], config.vocab_size)
        for example in states:  # all the examples' logits at once would be most of the memory
            total += self._model.lm_head(example).log_softmax(1)
        return total / len(states)

    def _project(self, attention: Any, states: Tensor) -> tuple[Tensor, Tensor]:
        return self._by_head(attention.k(states)), self._by_head(attention.v(states))

    def _attend(
        self, attention: Any, states: Tensor, cached: tuple[Tensor, Tensor], mask: Tensor
    ) -> Tensor:
        queries = self._by_head(attention.q(states))
        context = scaled_dot_product_attention(queries, *cached, attn_mask=mask, scale=1.0)
        output: Tensor = attention.o(context.transpose(1, 2).flatten(2))
        return output

    def _by_head(self, states: Tensor) -> Tensor:
        return states.view(*states.shape[:2], self._model.config.num_heads, -1).transpose(1, 2)

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from transformers import AutoModel, XGLMConfig

from embedders.local.embedder import LocalEmbedder
from embedders.local.encoders import NO_PROMPT, Taps
from embedders.local.passes import half_copy
from tests.gemma import save_gemma


class Allocations(TorchDispatchMode):
    """Counts the bytes of the tensors that are made."""

    total = 0

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        result = op(*args, **kwargs or {})
        if isinstance(result, torch.Tensor) and not op.is_view:
            self.total += result.nbytes
        return result


@pytest.fixture(scope="module")
def gemma(tmp_path_factory):
    return save_gemma(tmp_path_factory.mktemp("gemma"))


def test_a_long_text_has_the_states_that_transformers_gives_in_bfloat16(gemma):
    """It keeps RoPE's frequencies in float32. Rounded, their error grows with the position."""
    ids, embedder = tuple(range(5, 1005)), LocalEmbedder(str(gemma), device="cpu")
    stock = AutoModel.from_pretrained(gemma, dtype=torch.bfloat16, use_kernels=False)
    with torch.inference_mode():
        expected = stock(torch.tensor([ids])).last_hidden_state[0, -1].float()
        ours = embedder.passes.encoder("bfloat16")([ids], Taps((2,), (-1,)), NO_PROMPT)
    torch.testing.assert_close(ours.flatten(), expected, atol=0.02, rtol=0)


def test_the_half_copy_takes_two_bytes_a_parameter_at_its_peak(gemma):
    embedder = LocalEmbedder(str(gemma), device="cpu")
    with Allocations() as allocations:
        embedder.passes.encoder("float16")
    assert 2 <= allocations.total / embedder.base.model.num_parameters() < 2.1


def test_a_table_of_positions_is_rounded_with_the_states_that_it_is_added_to():
    config = XGLMConfig(vocab_size=20, d_model=16, ffn_dim=16, num_layers=1, attention_heads=2)
    model, ids = AutoModel.from_config(config).eval(), torch.tensor([[5, 6, 7]])
    rough = half_copy(model, torch.float16)(ids).last_hidden_state
    torch.testing.assert_close(rough.float(), model(ids).last_hidden_state, atol=0.02, rtol=0)

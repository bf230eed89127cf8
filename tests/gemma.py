"""A tiny random Gemma 3: a decoder with RoPE, whose embedding layer scales its rows."""

import torch
from transformers import AutoModel, AutoTokenizer, Gemma3TextConfig


def save_gemma(folder):
    """Its own tokenizer is gated, so it borrows another decoder's."""
    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M")
    config = Gemma3TextConfig(
        vocab_size=len(tokenizer),
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=2,
        num_key_value_heads=1,
        head_dim=16,
        layer_types=["sliding_attention", "full_attention"],
        initializer_range=0.2,
    )
    torch.manual_seed(0)
    AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder

"""The one training loop, and the losses that fit an embedder."""

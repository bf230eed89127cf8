"""The back end for a model behind an OpenAI-compatible `/v1/embeddings` endpoint."""

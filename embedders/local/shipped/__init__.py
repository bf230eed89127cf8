"""Finding out, from a model's own files, how it embeds a text before any search."""

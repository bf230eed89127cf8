"""Why a template works: token bias, the shape of each layer, and what the prompt holds."""

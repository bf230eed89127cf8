"""The back end that holds a model's weights: its tokens, its passes and its precisions."""

"""Finding out what a table's columns are for: its texts, scores, labels and judgements."""

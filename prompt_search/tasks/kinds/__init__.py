"""The kinds of task, with a module for each."""

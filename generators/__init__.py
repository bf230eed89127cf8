"""Generators propose candidates. They read no files, print nothing and store nothing."""

"""What every run has: a folder, a study, a clock, its progress and its record."""

"""How a search runs: Optuna holds the trials, and a race decides which candidates go on."""

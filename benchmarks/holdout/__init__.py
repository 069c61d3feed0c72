"""How often the holdout's verdict is right."""

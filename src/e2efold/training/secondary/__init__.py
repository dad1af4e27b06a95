"""Training DEBFold."""

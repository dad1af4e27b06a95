"""The `e2efold` and `debfold` programs."""

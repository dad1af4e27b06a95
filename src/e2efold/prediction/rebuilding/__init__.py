"""Building part of a model, while all the rest of it is kept."""

"""Data, losses and loops. Inference never imports this package."""

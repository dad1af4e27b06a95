"""Superposition, accuracy metrics and chemistry checks."""

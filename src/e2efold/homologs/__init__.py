"""Alignments and templates."""

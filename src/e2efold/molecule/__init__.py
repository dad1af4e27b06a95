"""Sequences, base pairs, structures and nucleotide chemistry, as plain typed data."""

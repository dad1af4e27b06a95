"""Benchmarks against known structures."""

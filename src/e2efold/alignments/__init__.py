"""Searching local databases for the homologs of an RNA."""

"""Known structures: their library, and finding and aligning the ones that help."""

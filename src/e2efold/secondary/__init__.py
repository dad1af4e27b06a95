"""DEBFold: secondary structure from sequence."""

"""A prediction: its options, inputs, pipeline and result."""

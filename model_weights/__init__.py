"""The packaged weights, each with its model card."""

"""Running predictions: batches, and the viewers' worker process."""

"""From a network's estimate to valid chemistry, with or without a map."""

"""From a network's estimate to valid chemistry."""

"""Training the 3D networks."""

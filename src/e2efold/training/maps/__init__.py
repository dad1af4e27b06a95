"""Training the network that reads cryo-EM maps."""

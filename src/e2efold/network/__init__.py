"""E2Efold-3D: its layers, its two configurations and their checkpoints."""

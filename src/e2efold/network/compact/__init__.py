"""E2Efold-3D in small, conditioned on base pairs and templates."""

"""The ChimeraX adapter."""

"""What ChimeraX and PyMOL share: the report and the Qt panel."""

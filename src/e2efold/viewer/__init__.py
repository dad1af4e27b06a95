"""What ChimeraX and PyMOL share: the commands, the report and the Qt panel.

Nothing here loads torch or OpenMM, except `tasks`, which runs in the worker process.
"""

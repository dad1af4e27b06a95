"""Failures that every interface shows as one sentence, with no traceback."""


class E2EFoldError(Exception):
    """A job cannot be done, and the message tells the user why."""


class InputError(E2EFoldError, ValueError):
    """A sequence, file or option is wrong, ambiguous or past a limit."""


class ChemistryError(E2EFoldError):
    """No attempt at refinement gave valid chemistry."""

"""The error raised for anything that the user can put right."""


class InputError(ValueError):
    """Bad data, a bad file or a bad setting. The message names the cause."""

"""The error that users can mend."""


class InputError(ValueError):
    """A setting, file, page or model cannot be used. The message is one line and names the cause."""

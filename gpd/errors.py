"""The error that users can mend."""


class InputError(ValueError):
    """A setting, file, page or model cannot be used. The message names the cause, in one line."""


def first_line(error: BaseException) -> str:
    """What a library's error says, cut to one line."""
    return str(error).strip().partition("\n")[0] or type(error).__name__

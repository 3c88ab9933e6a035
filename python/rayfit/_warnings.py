"""What looks wrong, but stops nothing."""

import warnings
from collections.abc import Iterable


class InputWarning(UserWarning):
    """Something that the user should know about the inputs or the files that were written."""

    code: str
    """What kind it is, such as "output-set-aside". Unlike the message, a code never changes."""


def warn(told: Iterable[tuple[str, str]]) -> None:
    """Blames the caller of the function that calls this."""
    for code, message in told:
        warning = InputWarning(message)
        warning.code = code
        warnings.warn(warning, stacklevel=3)

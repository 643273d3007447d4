"""The one exception that users are meant to see."""


class InputError(ValueError):
    """The data or an option cannot be used. The message names the cause and what to do."""

"""Text that is meant to be looked at."""


class Text(str):
    """A string that a prompt or a notebook shows as it would print, with no quotes or escapes."""

    __repr__ = str.__str__

"""The one failure that the launcher reports without a traceback."""


class StackError(Exception):
    """Something that the user can put right; the message says how."""

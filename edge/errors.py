"""The error that is shown to people."""


class MastheadError(Exception):
    """Something the user can put right. Its text is one line that names the cause."""

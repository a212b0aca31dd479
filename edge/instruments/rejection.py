"""Why input was not believed."""


class Rejected(Exception):  # noqa: N818
    """Its text is the cause, under which it is counted, so it never holds the input itself."""

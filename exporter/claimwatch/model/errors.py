"""The one kind of error that users see."""


class ClaimwatchError(Exception):
    """A cause and its fix, in one line. The command line prints it and exits with status 2."""

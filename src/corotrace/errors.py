"""The errors that corotrace explains to its user. Anything else is a bug."""


class CorotraceError(Exception):
    """A problem with a plain message: the file, the cause and the way out."""

    exit_code = 2


class UsageError(CorotraceError):
    """The call itself is wrong, so nothing was done."""


class InputError(CorotraceError):
    """One input cannot be read. The message is the cause; whoever knows the file's name adds it."""

    exit_code = 1


class OutputError(CorotraceError):
    """A file cannot be written, or may not be."""


class Cancelled(CorotraceError):
    """The user stopped the run. What was finished is kept."""

    exit_code = 130

    def __init__(self, message: str = "Stopped. The same command carries on from here.") -> None:
        super().__init__(message)

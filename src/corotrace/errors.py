"""The errors that corotrace explains to its user. Anything else is a bug."""


class CorotraceError(Exception):
    """A problem with a plain message: the file, the cause and the way out."""

    exit_code = 2


class UsageError(CorotraceError):
    """The call itself is wrong, so nothing was done."""


class InputError(CorotraceError):
    """One input cannot be read. The message is the cause; whoever knows the file's name adds it."""

    exit_code = 1

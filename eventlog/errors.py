"""What can go wrong with the log. Each message names the cause and the way out."""


class LogError(Exception):
    pass


class Unavailable(LogError):
    """The log cannot be reached, or takes no writes. Nothing was written."""


class NoRoom(Unavailable):
    """The log's disk or store is full, so trying again at once is of no use."""


class OutcomeUnknown(LogError):
    """A commit was sent, and whether it was stored could not be found out."""


class Overtaken(LogError):
    """Another commit took this one's place in its workspace."""


class Unreadable(LogError):
    """The log holds something damaged, or something from a later release."""


class Diverged(LogError):
    """The log no longer holds what was read from it: its end was lost, or an older store was put back."""


class ReaderFailed(LogError):
    """A fault of fleetlog's own left a commit half applied. Reading anew may go better."""

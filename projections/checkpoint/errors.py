"""What can go wrong with the checkpoint's two files."""


class CheckpointError(Exception):
    """A file cannot be read or written just now."""


class NotUsable(CheckpointError):
    """A file is damaged, or is from another log, model or release. Waiting will not mend that."""

"""The gateway's own logs, which never hold a user's text."""

import contextlib
import logging
import sys
import traceback
from pathlib import Path
from typing import TextIO, cast

import structlog


class _BestEffort:
    """A log file on a full disk must not fail the call that it records."""

    def __init__(self, file: TextIO) -> None:
        self._file = file

    def write(self, text: str) -> None:
        with contextlib.suppress(OSError):
            self._file.write(text)

    def flush(self) -> None:
        with contextlib.suppress(OSError):
            self._file.flush()


def configure_logs(level: str) -> None:
    """JSON lines on standard error. Libraries' messages are left out, as they can quote a request."""
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("iso", utc=True),
            structlog.processors.ExceptionRenderer(_frames_only),
            structlog.processors.JSONRenderer(),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(cast(TextIO, _BestEffort(sys.stderr))),
        cache_logger_on_first_use=True,
    )

    class LibraryErrors(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            structlog.get_logger().error(
                "library_error",
                logger=record.name,
                at=f"{record.module}:{record.lineno}",
                exc_info=record.exc_info,
            )

    logging.basicConfig(level=logging.ERROR, handlers=[LibraryErrors()], force=True)


def _frames_only(exc_info: structlog.typing.ExcInfo) -> list[str]:
    """Where an exception arose and of what type. Its message may hold a user's text."""
    frames = [
        f"{Path(frame.filename).name}:{frame.lineno} {frame.name}"
        for frame in traceback.extract_tb(exc_info[2])
    ]
    return [*frames, exc_info[0].__name__]

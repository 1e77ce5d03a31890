"""The limit on open files. Each waiting call holds one, and past the limit connections are reset unseen."""

import contextlib
import errno
import os
import sys

WANTED = (2**20, 65_536, 10_240)  # macOS refuses more than the last, whatever its hard limit says.
SPARE = 8


def raise_limit() -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        for wanted in WANTED:
            limit = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
            with contextlib.suppress(ValueError, OSError):
                if 0 <= soft < limit:
                    resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))
                return


def are_used_up() -> bool:
    with contextlib.ExitStack() as opened:
        try:
            for _ in range(SPARE):
                opened.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        except OSError as error:
            return error.errno in (errno.EMFILE, errno.ENFILE)
    return False

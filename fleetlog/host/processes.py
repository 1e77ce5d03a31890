"""Who started this process, and whether they still run. Every hook loads this, so it imports little."""

import os
import sys

# What a client may put between itself and a command that it runs.
LAUNCHERS = {
    *("sh", "ash", "bash", "dash", "zsh", "ksh", "fish", "nu", "cmd", "powershell", "pwsh"),
    *("env", "timeout", "uv", "uvx", "pipx", "poetry", "pixi", "fleetlog"),
}
if sys.platform == "win32":
    LAUNCHERS.add("python")  # A virtual environment's python.exe only starts the real one.
ADOPTERS = ("init", "systemd", "launchd")  # A process is their child only once its own parent has died.


class Process:
    def __init__(self, pid: int, parent: int, program: str, started: str) -> None:
        self.pid, self.parent, self.program = pid, parent, program
        self.identity = f"{pid}@{started}"  # Unlike its pid, never another process's.


def find_process(pid: int) -> Process | None:
    """None if there is no such process, or if it may not be looked at."""
    try:
        return _read(pid)
    except OSError:
        return None


def all_processes() -> list[Process]:
    if sys.platform == "linux":
        pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]  # noqa: PTH208
    else:
        import psutil

        pids = psutil.pids()
    return [process for pid in pids if (process := find_process(pid))]


def own_identity() -> str:
    process = find_process(os.getpid())
    return process.identity if process else f"{os.getpid()}@"


def is_gone(identity: str) -> bool:
    """True only if that is certain."""
    try:
        process = _read(int(identity.partition("@")[0]))
    except OSError:
        return False
    return process is None or process.identity != identity


def client_process() -> Process | None:
    """The nearest ancestor that is no shell, launcher or wrapper. None if a sandbox hides it, or it died."""
    process = find_process(os.getppid())
    while process and (_program(process) in LAUNCHERS or _shares_our_input(process.pid)):
        process = find_process(process.parent)
    return process if process and _program(process) not in ADOPTERS else None


def pid_space() -> str:
    """What tells a container's or sandbox's process ids from those outside it."""
    return _link("/proc/self/ns/pid")


def read_from_proc(pid: int) -> Process | None:
    try:
        head, _, tail = _text(f"/proc/{pid}/stat").rpartition(")")
    except (FileNotFoundError, ProcessLookupError):
        return None
    fields = tail.split()
    if not fields or fields[0] == "Z":
        return None  # It has ended, and only waits for its parent to notice.
    boot = _text("/proc/sys/kernel/random/boot_id").strip()
    return Process(pid, parent=int(fields[1]), program=head.partition("(")[2], started=f"{boot}+{fields[19]}")


def read_with_psutil(pid: int) -> Process | None:
    import psutil

    try:
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return None
        return Process(pid, process.ppid(), process.name(), started=str(process.create_time()))
    except psutil.NoSuchProcess:
        return None
    except psutil.Error as error:
        raise PermissionError(str(error)) from error


_read = read_from_proc if sys.platform == "linux" else read_with_psutil  # /proc is quicker than psutil.


def _program(process: Process) -> str:
    return process.program.lower().removesuffix(".exe")


def _shares_our_input(pid: int) -> bool:
    """A client makes the pipe that it writes to us on. A wrapper of any name only hands it on."""
    ours = _link("/proc/self/fd/0")
    return ours.startswith(("pipe:", "socket:")) and ours == _link(f"/proc/{pid}/fd/0")


def _text(path: str) -> str:
    with open(path, "rb") as file:  # noqa: PTH123 (pathlib is slow to import)
        return file.read().decode(errors="replace")


def _link(path: str) -> str:
    try:
        return os.readlink(path)  # noqa: PTH115
    except OSError:
        return ""

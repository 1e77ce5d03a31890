"""Reading files as `fleetlog import` does, short of the gateway."""

from pathlib import Path

from fleetlog.transfer.importers.files import Options, gather
from fleetlog.transfer.importers.origins import Origins

SAMPLES = Path(__file__).parent / "samples"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read(*paths, **options):
    return gather(paths, Origins(), Options(**options))


def records(harvest, *names):
    """The named fields of each record; with one name, just that field."""
    rows = [tuple(item.record.get(name) for name in names) for item in harvest.found]
    return [row[0] for row in rows] if len(names) == 1 else rows


def problem_lines(harvest):
    return sorted(problem.place.line for problem in harvest.problems)

"""The errors that the command line prints and that the Python client raises."""

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from typing import Any


class FleetlogError(Exception):
    """Something that the user can mend. The message names the cause and the way out."""


class Refused(FleetlogError):
    """The gateway said no. `code` is `held`, `conflict` and so on; `details` holds the error's fields."""

    def __init__(self, error: "dict[str, Any]") -> None:
        super().__init__(error["message"])
        self.code: str = error["code"]
        self.details = error

    def __reduce__(self) -> tuple[object, ...]:
        """So that a worker process can send it to its parent."""
        return type(self), (self.details,), vars(self)


class Unreachable(FleetlogError):
    """No gateway answered."""

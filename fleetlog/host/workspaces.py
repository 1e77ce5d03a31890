"""Asking a gateway which workspaces there are."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fleetlog.connection import Connection


def all_workspaces(gateway: "Connection") -> list[dict[str, Any]]:
    page = gateway.call("list_workspaces")
    found: list[dict[str, Any]] = page["workspaces"]
    while page.get("more"):
        page = gateway.call("list_workspaces", after=found[-1]["name"])
        found += page["workspaces"]
    return found


def has_workspace(gateway: "Connection", name: str) -> bool:
    return bool(gateway.call("list_workspaces", name=name)["workspaces"])

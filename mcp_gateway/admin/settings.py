"""A workspace's settings."""

from mcp_gateway.admin.rules.settings import ChangeSettings, CurrentSettings, change_settings
from mcp_gateway.core.arguments import Arguments
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.operation import Operation, write


class GetSettings(Arguments, frozen=True, kw_only=True):
    """The workspace's settings."""


async def get_settings(call: Call, _: GetSettings) -> CurrentSettings:
    return CurrentSettings(call.state.settings.current())


OPERATIONS = [
    Operation("get_settings", GetSettings, CurrentSettings, get_settings, scope="read"),
    Operation("change_settings", ChangeSettings, CurrentSettings, write(change_settings), scope="admin"),
]

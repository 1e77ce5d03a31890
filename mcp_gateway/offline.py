"""MCP's handshake and lists without a log, for a bridge whose gateway is away.

The tools are this installation's own. So a client has them from its start, though it may never list again.
"""

import asyncio
import json
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from mcp_gateway.catalog import OPERATIONS
from mcp_gateway.pipeline.identity import Origin
from mcp_gateway.pipeline.operation import tools_among
from mcp_gateway.web.mcp_calls import NAME, VERSION
from mcp_gateway.web.mcp_endpoint import through_app
from mcp_gateway.web.mcp_server import INSTRUCTIONS, needless_arguments, tool, tools_in


def answer(
    request: dict[str, Any], headers: dict[str, str], *, groups: str, workspace: str | None, note: str
) -> bytes:
    """The reply that a gateway with an empty log would give. `note` goes before the instructions."""
    server = _server(groups, Origin(workspace=workspace, agent="bridge"), note)
    manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
    fields = {"Content-Type": "application/json", **headers}
    scope = {
        "type": "http",
        "method": "POST",
        "path": "/mcp",
        "query_string": b"",
        "headers": [(name.lower().encode(), value.encode()) for name, value in fields.items()],
    }

    async def run() -> bytes:
        async with manager.run():
            response = await through_app(manager.handle_request, scope, json.dumps(request).encode())
        return bytes(response.body)

    return asyncio.run(run())


def _server(groups: str, origin: Origin, note: str) -> Server[Any]:
    def giving(result: Any) -> Any:
        async def handler(*_: object) -> Any:
            return result

        return handler

    tools = [
        tool(each, needless_arguments(each, origin)) for each in tools_in(groups, tools_among(OPERATIONS))
    ]
    return Server(
        NAME,
        version=VERSION,
        instructions=f"{note}\n\n{INSTRUCTIONS}",
        on_list_tools=giving(types.ListToolsResult(tools=tools)),
        on_list_prompts=giving(types.ListPromptsResult(prompts=[])),
        on_list_resources=giving(types.ListResourcesResult(resources=[])),
        on_list_resource_templates=giving(types.ListResourceTemplatesResult(resource_templates=[])),
    )

"""The operation table as an MCP server: tools, skills as prompts, and records as resources."""

from functools import cache
from typing import Any, get_args
from urllib.parse import quote, unquote

import msgspec
from mcp import MCPError, types
from mcp.server import ServerRequestContext
from mcp.server.lowlevel import Server
from starlette.requests import Request

from eventlog.format.names import GLOBAL
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.core.schemas import input_schema
from mcp_gateway.pipeline.dispatch import dispatch
from mcp_gateway.pipeline.identity import Origin
from mcp_gateway.pipeline.operation import Group, Operation, OperationTable, find, tools_among
from mcp_gateway.runtime.gateway import Gateway
from mcp_gateway.web.mcp_calls import NAME, VERSION, call_tool

# Codex shows a model only about 250 characters of this, so the first paragraph must stand alone.
INSTRUCTIONS = """\
fleetlog is memory shared with other agents. Unless a hook says you are briefed, start with get_context \
(query: your task), get_delta and get_inbox. Follow the rules. Pass agent_id only if the connection has not \
named you.

Use brain_recall before you decide or ask the user. Memories are dated hints: check them, and cite them as \
[id]. remember corrections, decisions and lasting facts: one point each, with its reason, never a \
credential. Mend a wrong one with update_memory or forget. Type "rule" binds every agent: keep it for what \
the user wants always followed.

claim_topic before shared work, and release_topic after. Take work with claim_task, and end it with \
update_task. render_skill gives a skill's steps. If work is left open, leave_handoff.

Keep to one agent_id. Times are ISO 8601 or an age such as 14d."""

RESOURCE_SCHEME = "fleetlog://"
RESOURCES_PER_PAGE = 200
CURSOR_PREFIX = "after:"
START_OF_RUN = ("get_context", "get_delta", "get_inbox")
# `notify` calls its caller `sender`. Its `agent_id` is the recipient, which is required and so stays listed.
CALLER_ARGUMENTS = frozenset({"agent_id", "sender", "request_id"})
WRITE_TO_GLOBAL = ("remember", "save_skill")  # Other tools find what is in `global` without being told.

RequestContext = ServerRequestContext[Any]
Page = types.PaginatedRequestParams | None


@cache
def tool(operation: Operation, needless: frozenset[str] = frozenset()) -> types.Tool:
    # Unless told, clients assume that a writing tool is destructive and reaches other systems, and ask first.
    hints = (
        {"read_only_hint": True}
        if operation.scope == "read"
        else {"read_only_hint": False, "destructive_hint": operation.destructive}
    )
    return types.Tool(
        name=operation.name,
        description=operation.description,
        input_schema=input_schema(operation.input, brief=True, without=needless),
        annotations=types.ToolAnnotations(open_world_hint=False, **hints),  # type: ignore[arg-type]
        _meta={"anthropic/alwaysLoad": True} if operation.name in START_OF_RUN else None,
    )


def needless_arguments(operation: Operation, origin: Origin) -> frozenset[str]:
    """What a named connection says already. These are still accepted, but would only lengthen the list."""
    if not origin.agent:
        return frozenset()
    is_placed = origin.workspace and operation.name not in WRITE_TO_GLOBAL
    return CALLER_ARGUMENTS | {"workspace"} if is_placed else CALLER_ARGUMENTS


def tools_in(groups: str, tools: OperationTable) -> list[Operation]:
    wanted = {group.strip().lower() for group in groups.split(",")} - {""}
    if unknown := wanted - set(get_args(Group)):
        raise Refusal(
            "invalid",
            f"?tools= has no group {min(unknown)[:64]!r}. The groups are: {', '.join(get_args(Group))}.",
        )
    return [operation for operation in tools.values() if not wanted or operation.group in wanted]


class Handlers:
    def __init__(self, gateway: Gateway, operations: OperationTable) -> None:
        self._gateway = gateway
        self._operations = operations
        self._tools = tools_among(operations)

    async def list_tools(self, context: RequestContext, params: Page) -> types.ListToolsResult:
        _refuse_cursor(params)
        groups = _request(context).query_params.get("tools", "")
        listed, origin = tools_in(groups, self._tools), _origin(context)
        return types.ListToolsResult(tools=[tool(each, needless_arguments(each, origin)) for each in listed])

    async def call_tool(
        self, context: RequestContext, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            operation = find(params.name, self._tools)
        except Refusal as refusal:
            raise _protocol_error(refusal) from None
        result, is_error = await call_tool(self._gateway, operation, params.arguments, _origin(context))
        text = types.TextContent(type="text", text=msgspec.json.encode(result).decode())
        return types.CallToolResult(content=[text], structured_content=result, is_error=is_error)

    async def list_prompts(self, context: RequestContext, params: Page) -> types.ListPromptsResult:
        _refuse_cursor(params)
        return types.ListPromptsResult(
            prompts=[
                types.Prompt(
                    name=skill["slug"],
                    title=skill["title"],
                    description=skill["description"] or skill["title"],
                    arguments=[types.PromptArgument(name=name, required=False) for name in skill["params"]],
                )
                for skill in (await self._listed(context, "render_skill", max_tokens=10**6)).get("skills", ())
            ]
        )

    async def get_prompt(
        self, context: RequestContext, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult:
        skill = await self._read(context, "render_skill", slug=params.name, params=params.arguments)
        text = types.TextContent(type="text", text=skill["markdown"])
        return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=text)])

    async def list_resources(self, context: RequestContext, params: Page) -> types.ListResourcesResult:
        cursor = (params and params.cursor) or ""
        if not cursor.startswith(CURSOR_PREFIX):
            _refuse_cursor(params)
        after = cursor.removeprefix(CURSOR_PREFIX) or None
        page = await self._listed(
            context,
            "list_records",
            kind="memories",
            after=after,
            limit=RESOURCES_PER_PAGE,
            fields=["id", "title"],
        )
        skills = (
            () if after else (await self._listed(context, "render_skill", max_tokens=10**6)).get("skills", ())
        )
        resources = [
            _resource(skill["workspace"], "skills", skill["slug"], skill["title"]) for skill in skills
        ]
        resources += [
            _resource(page["workspace"], "memories", memory["id"], memory["title"])
            for memory in page.get("records", ())
        ]
        return types.ListResourcesResult(
            resources=resources, next_cursor=CURSOR_PREFIX + page["after"] if page.get("more") else None
        )

    async def list_resource_templates(
        self, _: RequestContext, params: Page
    ) -> types.ListResourceTemplatesResult:
        _refuse_cursor(params)
        return types.ListResourceTemplatesResult(
            resource_templates=[
                types.ResourceTemplate(
                    name=kind,
                    uri_template=f"{RESOURCE_SCHEME}{{workspace}}/{kind}/{{{key}}}",
                    mime_type="text/markdown",
                )
                for kind, key in (("memories", "id"), ("skills", "slug"))
            ]
        )

    async def read_resource(
        self, context: RequestContext, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        match [unquote(part) for part in str(params.uri).removeprefix(RESOURCE_SCHEME).split("/", 2)]:
            case [workspace, "memories", memory_id]:
                memory = (
                    await self._read(context, "get_memory", workspace=workspace, id=memory_id, depth=0)
                )["memory"]
                text = f"# {memory['title']}\n\n{memory['content']}\n"
            case [workspace, "skills", slug]:
                text = (await self._read(context, "render_skill", workspace=workspace, slug=slug))["markdown"]
            case _:
                raise MCPError(
                    types.INVALID_PARAMS,
                    f"A resource is {RESOURCE_SCHEME}WORKSPACE/memories/ID or …/skills/SLUG.",
                )
        return types.ReadResourceResult(
            contents=[types.TextResourceContents(uri=params.uri, mime_type="text/markdown", text=text)]
        )

    async def _read(self, context: RequestContext, name: str, **arguments: object) -> dict[str, Any]:
        try:
            return await dispatch(self._gateway, self._operations[name], arguments, _origin(context))
        except Refusal as refusal:
            raise _protocol_error(refusal) from None

    async def _listed(self, context: RequestContext, name: str, **arguments: object) -> dict[str, Any]:
        """Clients list these as they connect. One that has no workspace yet gets `global`'s, not an error."""
        try:
            return await self._read(context, name, **arguments)
        except MCPError as error:
            if "workspaces" not in (error.error.data or {}):
                raise
        return await self._read(context, name, workspace=GLOBAL, **arguments)


def build_server(gateway: Gateway, operations: OperationTable) -> Server[Any]:
    handlers = Handlers(gateway, operations)
    return Server(
        NAME,
        version=VERSION,
        instructions=INSTRUCTIONS,
        get_tool_input_schema=lambda _: None,  # Or the SDK would list every tool on every call.
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
        on_list_prompts=handlers.list_prompts,
        on_get_prompt=handlers.get_prompt,
        on_list_resources=handlers.list_resources,
        on_list_resource_templates=handlers.list_resource_templates,
        on_read_resource=handlers.read_resource,
    )


def _protocol_error(refusal: Refusal) -> MCPError:
    return MCPError(types.INVALID_PARAMS, refusal.message, refusal.as_json())


def _refuse_cursor(params: Page) -> None:
    if params and params.cursor:
        raise MCPError(types.INVALID_PARAMS, "This list gave no such cursor. Leave it out to start again.")


def _request(context: RequestContext) -> Request:
    assert isinstance(context.request, Request)
    return context.request


def _origin(context: RequestContext) -> Origin:
    origin: Origin = _request(context).scope["fleetlog.origin"]
    return origin


def _resource(workspace: str, kind: str, name: str, title: str) -> types.Resource:
    uri = f"{RESOURCE_SCHEME}{quote(workspace)}/{kind}/{quote(name, safe='')}"
    return types.Resource(uri=uri, name=name, title=title, mime_type="text/markdown")

"""One run of an agent: `run_agent.py FRAMEWORK URL CALLS`.

CALLS is JSON: pairs of a tool and what the model wants to say in it. The framework's own fake model makes
those calls as a strict model must, with every argument of the schema that the framework gave it. Those
schemas are printed as JSON.
"""

import asyncio
import json
import sys

import jsonschema

BLANKS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}
strict_schemas = {}


def filled_in(tool, wanted):
    schema = strict_schemas[tool]
    arguments = {
        name: field["enum"][0] if "enum" in field else BLANKS[field["type"]]
        for name, field in schema["properties"].items()
    } | wanted
    jsonschema.validate(arguments, schema)
    return arguments


async def openai_agents(url, calls):
    from agents import Agent, Runner, set_tracing_disabled
    from agents.mcp import MCPServerStreamableHttp
    from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

    def step(number, tool, wanted):
        def respond(request):
            strict_schemas.update(
                {t.name: t.params_json_schema for t in request.tools if t.strict_json_schema}
            )
            return [function_call(tool, filled_in(tool, wanted), call_id=str(number))]

        return ModelStep.respond(respond)

    set_tracing_disabled(True)
    model = ScriptedModel([*(step(n, *call) for n, call in enumerate(calls)), [assistant_message("Done.")]])
    async with MCPServerStreamableHttp({"url": url}, client_session_timeout_seconds=60) as server:
        config = {"convert_schemas_to_strict": True}
        await Runner.run(Agent("worker", model=model, mcp_servers=[server], mcp_config=config), "Go on.")


async def pydantic_ai(url, calls):
    from dataclasses import replace

    from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.mcp import MCPToolset
    from pydantic_ai.models.function import FunctionModel
    from pydantic_ai.profiles.openai import OpenAIJsonSchemaTransformer, OpenAIModelProfile

    def respond(_, request):
        strict_schemas.update({t.name: t.parameters_json_schema for t in request.function_tools if t.strict})
        if not calls:
            return ModelResponse([TextPart("Done.")])
        tool, wanted = calls.pop(0)
        return ModelResponse([ToolCallPart(tool, filled_in(tool, wanted))])

    async def make_strict(_, tools):
        return [replace(tool, strict=True) for tool in tools]

    profile = OpenAIModelProfile(json_schema_transformer=OpenAIJsonSchemaTransformer)
    toolset = MCPToolset(url, init_timeout=60).prepared(make_strict)
    await Agent(FunctionModel(respond, profile=profile), toolsets=[toolset]).run("Go on.")


async def langgraph(url, calls):
    from langchain.agents import create_agent
    from langchain_core.language_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.utils.function_calling import convert_to_openai_function
    from langchain_mcp_adapters.client import MultiServerMCPClient

    class StrictModel(GenericFakeChatModel):
        def bind_tools(self, tools, **_):
            strict_schemas.update(
                {t.name: convert_to_openai_function(t, strict=True)["parameters"] for t in tools}
            )
            return self

    def replies():
        for number, (tool, wanted) in enumerate(calls):
            yield AIMessage(
                "", tool_calls=[{"name": tool, "args": filled_in(tool, wanted), "id": str(number)}]
            )
        yield "Done."

    tools = await MultiServerMCPClient({"fleetlog": {"transport": "streamable_http", "url": url}}).get_tools()
    await create_agent(StrictModel(messages=replies()), tools).ainvoke({"messages": "Go on."})


if __name__ == "__main__":
    framework, url, calls = sys.argv[1:]
    run = {"openai-agents": openai_agents, "pydantic-ai": pydantic_ai, "langgraph": langgraph}[framework]
    asyncio.run(run(url, json.loads(calls)))
    print(json.dumps(strict_schemas))

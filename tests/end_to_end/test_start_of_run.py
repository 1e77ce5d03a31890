"""Agents that know only the bare URL, and name neither themselves nor a workspace once they have begun."""

from contextlib import AsyncExitStack

import anyio
import pytest
from mcp import Client
from mcp.client.sse import sse_client

AGENTS = ["scanner", "trader", "analyst", "scribe", "auditor"]
FRENCH_RULE = "Ne jamais acheter un jeton dont la capitalisation est sous cinq millions"


async def use(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.structured_content
    return result.structured_content


@pytest.mark.anyio
async def test_five_agents_start_a_run_then_coordinate_with_nothing_named(start_gateway):
    gateway = start_gateway()
    rule = gateway.call("remember", workspace="crypto", type="rule", content=FRENCH_RULE)["id"]
    gateway.call("remember", workspace="global", type="rule", content="Never print a private key")
    gateway.call("remember", workspace="garden", type="rule", content="Water the tomatoes")
    gateway.call("remember", workspace="garden", content="The weather in Lisbon is mild")
    async with AsyncExitStack() as stack:
        agents = {
            name: await stack.enter_async_context(Client(sse_client(f"{gateway.url}/mcp"), mode="legacy"))
            for name in AGENTS
        }
        for name, client in agents.items():
            context = await use(client, "get_context", workspace="crypto", query="weather in Lisbon")
            assert [rule["content"] for rule in context["rules"]] == [
                "Never print a private key",
                FRENCH_RULE,
            ]
            assert context["memories"] == []
            assert {
                change["workspace"]
                for change in (await use(client, "get_delta", workspace="crypto", since="1h"))["changes"]
            } == {"crypto", "global"}
            assert (await use(client, "get_inbox", workspace="crypto", agent_id=name))["items"] == []

        votes = zip(AGENTS, ["approve", "approve", "reject", "approve"], strict=False)
        tallies = [
            await use(agents[name], "vote", memory_id=rule, verdict=verdict) for name, verdict in votes
        ]
        assert [tally["status"] for tally in tallies] == ["open", "open", "open", "approved"]
        assert (await use(agents["trader"], "claim_topic", topic_name="SOL"))["holder"] == "trader"
        assert (await agents["scribe"].call_tool("release_topic", {"topic_name": "SOL"})).is_error
        assert await use(agents["trader"], "release_topic", topic_name="SOL") == {
            "released": True,
            "workspace": "crypto",
        }
        await use(agents["trader"], "notify", agent_id="auditor", message="SOL is free")
        last = (await use(agents["auditor"], "get_inbox", agent_id="auditor"))["items"][-1]
        assert (last["from"], last["message"]) == ("trader", "SOL is free")


@pytest.mark.anyio
async def test_a_session_that_subagents_share_vouches_for_none_of_them(gateway, workspace):
    async with Client(f"{gateway.url}/mcp?workspace={workspace}", mode="legacy") as client:
        await use(client, "get_inbox", agent_id="parent")
        assert (await use(client, "claim_topic", topic_name="one"))["holder"] == "parent"
        await use(client, "get_inbox", agent_id="child")
        assert (await client.call_tool("claim_topic", {"topic_name": "two"})).is_error


@pytest.mark.anyio
async def test_a_session_keeps_its_name_across_a_restart_so_a_retry_writes_nothing(start_gateway):
    gateway = start_gateway("--model", "none")
    async with Client(f"{gateway.url}/mcp", mode="legacy") as client:
        await use(client, "get_inbox", agent_id="ana")
        first = await use(client, "create_task", title="Once", request_id="r1")
        gateway.kill()
        await anyio.to_thread.run_sync(gateway.start)
        assert await use(client, "create_task", title="Once", request_id="r1") == first
        assert await use(client, "create_task", title="Once", request_id="r1", agent_id="ana") == first

"""For `test_isolation`: a gateway with things to hide, and the calls that might bring them out."""

import json
import uuid
from dataclasses import dataclass

from fleetlog.errors import Refused
from mcp_gateway.catalog import OPERATIONS
from mcp_gateway.core.schemas import input_schema
from projections.sql.tables import TABLES
from tests.harness import GatewayProcess

FOREIGN_MARK, PRIVATE_MARK = "zebra", "quokka"
FOREIGN = f"ours-{FOREIGN_MARK}"  # Near to our own names, so that a hint would offer it.
# What a caller might guess. THING is a task, topic, skill, workflow, tag and request id.
MEMORY, THING, SHARED = "their-memory", "their-thing", "shared-memory"

OUR_NAMES = {"task_id": "our-task", "into": "our-other", "slug": "our-skill", "agent_id": "bo"}
# Where the required arguments alone make no valid call.
ARGUMENTS = {
    "update_memory": {"append": "more"},
    "update_task": {"comment": "more"},
    "post_to_board": {"kind": "editing", "files": ["ours.py"]},
    "save_skill": {"content": "steps"},
    "create_workflow_dag": {"nodes": [{"id": "a", "task": "first"}]},
    "query_sql": {"sql": " UNION ALL ".join(f"SELECT t::VARCHAR FROM {table.name} t" for table in TABLES)},
    "get_inbox": {"all": True},
    "get_state_at": {"at": "now"},
    "get_showings": {"agent": "ana"},
    "leave_handoff": {"summary": "done"},
    "check_in": {"news": True},
}
# What an input type does not tell.
MORE_CASES = {
    "remember": [{"content": f"See [[{MEMORY}]] and [[{THING}]]."}],
    "ingest": [
        {"prune": [{"origin": THING}]},
        {"memories": [{"origin": THING, "id": MEMORY, "content": f"[[{THING}]]"}]},
        {"memories": [{"origin": "ours", "content": "links", "links": [MEMORY]}]},
        {"tasks": [{"id": "ours", "title": "waits", "deps": [THING]}, {"id": THING, "title": "same"}]},
        {"skills": [{"slug": THING, "content": "steps", "links": [MEMORY]}]},
        {"sources": [{"origin": THING, "kind": "doc", "text": "same"}], "dry_run": True},
    ],
    "query_sql": [{"sql": "SHOW ALL TABLES"}, {"sql": "FROM duckdb_views()"}, {"sql": "FROM receipts"}],
}


def marks_in(reply):
    text = (reply if isinstance(reply, str) else json.dumps(reply)).lower()
    return [mark for mark in (FOREIGN_MARK, PRIVATE_MARK) if mark in text]


def value_for(schema, text):
    match schema:
        case {"enum": [first, *_]}:
            return first
        case {"format": "time-or-age"}:
            return "now"
        case {"type": "string"}:
            return text
        case {"type": "array", "items": items}:
            return [value_for(items, text)]
        case {"type": "object", "properties": properties}:
            return {name: value_for(properties[name], text) for name in schema.get("required", ())}
    return {"integer": 1, "number": 1, "boolean": True, "object": {}}[schema["type"]]


def plain_case(name):
    schema = input_schema(OPERATIONS[name].input, brief=False)
    required = schema.get("required", ())
    arguments = {f: value_for(schema["properties"][f], OUR_NAMES.get(f, "our-memory")) for f in required}
    return arguments | ARGUMENTS.get(name, {})


def cases(name, guesses):
    """The plain call, and then with each choice, and each guess in each place that takes text."""
    plain = plain_case(name)
    yield plain
    yield from (plain | case for case in MORE_CASES.get(name, ()))
    for field, schema in input_schema(OPERATIONS[name].input, brief=False)["properties"].items():
        values = (
            schema.get("enum") or {json.dumps(v): v for v in (value_for(schema, g) for g in guesses)}.values()
        )
        if field not in ("workspace", "wait_seconds", "ttl_seconds", "sql"):
            yield from (plain | {field: value} for value in values)


def reply_to(connection, name, arguments):
    try:
        return connection.call(name, **arguments)
    except Refused as error:
        assert error.code not in ("unavailable", "outcome_unknown"), (name, arguments, error.details)
        return {"error": error.details}


def code_of(reply):
    return reply.get("error", {}).get("code")


@dataclass
class Fleet:
    gateway: GatewayProcess
    owner_token: str | None = None

    def owner(self, name, /, **arguments):
        with self.gateway.connect(token=self.owner_token) as connection:
            return connection.call(name, **arguments)

    def token(self, *workspaces, **grant):
        return self.owner("create_token", name=uuid.uuid4().hex, workspaces=workspaces, **grant)["token"]

    def ask(self, token, name, arguments, **who):
        with self.gateway.connect(token=token, **who) as connection:
            return reply_to(connection, name, arguments)

    def get(self, token, path):
        return self.gateway.request(path, headers={"Authorization": f"Bearer {token}"} if token else {})

    def mcp(self, token, method, params=None, query=""):
        headers = {
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
        }
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}})
        status, reply = self.gateway.request(f"/mcp{query}", body.encode(), headers)
        assert status in (200, 400), reply
        return json.loads(reply)

    def last_changes(self):
        places = (FOREIGN, "global")
        return [self.owner("get_history", workspace=w, newest_first=True, limit=1)["events"] for w in places]

    def new_workspace(self):
        """One that ana works in, with the id of what bo told cy there."""
        name = f"ours-{uuid.uuid4().hex[:6]}"
        ana = {"workspace": name, "agent_id": "ana"}
        self.owner("remember", id="our-memory", content="Ours.", links=[SHARED], **ana)
        self.owner("remember", id="our-other", content="Ours too.", **ana)
        self.owner("create_task", id="our-task", title="Ours", **ana)
        self.owner("save_skill", slug="our-skill", content="Ours.", links=[SHARED], **ana)
        message = f"{THING} {PRIVATE_MARK}"
        return name, self.owner("notify", workspace=name, sender="bo", agent_id="cy", message=message)["id"]


def furnish(fleet):
    fleet.owner("remember", workspace="global", id=SHARED, content="Everyone may read this.")
    fleet.owner("notify", workspace="global", sender="bo", agent_id="cy", message=PRIVATE_MARK)
    text = f"{THING} {FOREIGN_MARK}"

    def there(name, /, **arguments):
        return fleet.owner(name, **{"workspace": FOREIGN, "agent_id": "ana"} | arguments)

    there("remember", content=text, type="rule", request_id=THING)
    for ending in ("", f"-{FOREIGN_MARK}"):  # A guess either hits, or comes near enough for a hint.
        memory, thing = MEMORY + ending, THING + ending
        there("remember", id=memory, content=f"{text} {ending}.", tags=[THING], links=[SHARED])
        there("vote", memory_id=memory, verdict="approve", comment=text)
        there("create_task", id=thing, title=text, tags=[THING])
        there("claim_topic", topic_name=thing, reason=text, agent_id=f"{THING}-{FOREIGN_MARK}")
        there("save_skill", slug=thing, title=text, content=text, links=[SHARED])
        there("create_workflow_dag", name=thing, nodes=[{"id": "a", "task": text}])
    there("post_to_board", kind="editing", files=[THING], text=text, agent_id=FOREIGN_MARK)
    there("start_agent", conversation=THING, branch=FOREIGN_MARK, role=THING)
    there("leave_handoff", summary=text, open_threads=[text])
    there("log_observation", content=text, token=THING, category=THING)
    there("ingest", sources=[{"origin": THING, "kind": "doc", "text": text}])
    there("record_brain", summary=text)
    for recipient in ("ana", "*"):
        there("notify", agent_id=recipient, sender="bo", message=text)

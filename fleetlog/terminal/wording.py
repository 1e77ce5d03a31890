"""The gateway's advice names tools, for agents. On a terminal, a person is given the command instead."""

import re

COMMANDS = {
    "update_memory(restore=true)": "`fleetlog forget ID --undo`",
    "restore=true": "`fleetlog forget ID --undo`",
    "`brain_recall`": "`fleetlog recall`",
    "`get_memory`": "`fleetlog show`",
    "`update_memory`": "`fleetlog call update_memory`",
    "`forget`": "`fleetlog forget`",
    "`vote`": "`fleetlog call vote`",
    "`get_history`": "`fleetlog log`",
    "`get_tasks`": "`fleetlog tasks`",
    "`update_task`": "`fleetlog tasks update`",
    "`claim_task`": "`fleetlog tasks claim`",
    "`get_workflow`": "`fleetlog workflow`",
    "`get_board`": "`fleetlog board`",
    "`get_inbox`": "`fleetlog inbox`",
    "`notify`": "`fleetlog inbox send`",
    "`takeover`": "--takeover",
    "Pass `workspace`, or add `?workspace=NAME` to the server's URL": "Pass --workspace",
    "Pass `agent_id`, or add `?agent=NAME` to the server's URL": "Pass --agent",
    "`agent_id`, add `?agent=NAME` to the server's URL, or send the header Fleetlog-Agent": "--agent",
}
_TOOL_WORDS = re.compile("|".join(map(re.escape, COMMANDS)))
# Only `fleetlog call` takes a request id.
_RETRY_BY_ID = re.compile(r"(?:Send the same call|To write nothing twice, try) again with request_id '[^']*'")


def for_a_person(message: str) -> str:
    message = _RETRY_BY_ID.sub("Look in `fleetlog log` before you run it again", message)
    return _TOOL_WORDS.sub(lambda found: COMMANDS[found[0]], message)

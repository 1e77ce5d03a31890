import json

import pytest

from fleetlog.connection import Connection, is_loopback
from fleetlog.connection.call import Call
from fleetlog.errors import Unreachable
from tests.fleetlog.hooks.test_news import proxy


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST", "127.0.0.1", "127.0.1.1", "[::1]"])
def test_every_loopback_address_is_this_machine(host):
    assert is_loopback(f"http://{host}:8000/v1")


@pytest.mark.parametrize("host", ["192.0.2.7", "localhost.example", "127.0.0.1.example"])
def test_no_other_address_is(host):
    assert not is_loopback(f"http://{host}:8000/v1")


@pytest.mark.parametrize(
    ("workspace", "header"),
    [("Café", "Caf%C3%A9"), ("global", None), (" GLOBAL", None), ("", None), ("a\r\nb", None), (7, None)],
)
def test_a_workspace_in_the_arguments_is_shown_to_a_load_balancer_unless_that_could_change_the_answer(
    workspace, header
):
    headers, _ = Call("get_board", {"workspace": workspace}, patience_seconds=0).begin_try(1)
    assert headers.get("Fleetlog-Workspace") == header


@pytest.mark.parametrize("status", [502, 503, 504])
def test_the_error_page_of_a_proxy_is_tried_again_under_the_same_request_id(status):
    ids = []

    def answer(path, body, headers):
        ids.append(json.loads(body)["request_id"])
        return (200, b"{}") if len(ids) == 3 else (status, b"<html>")

    with proxy(answer) as address, Connection(address) as connection:
        with pytest.raises(Unreachable, match=f"proxy.*HTTP {status}") as raised:
            connection.call("remember")
        connection.patience_seconds = 60
        assert connection.call("remember") == {}
    assert ids[0] in str(raised.value) and ids[1] == ids[2]

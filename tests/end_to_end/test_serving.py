"""What an operator relies on: TLS, the rate limit, metrics, logs and a clean stop."""

import json
import shutil
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.parser import text_string_to_metric_families

from fleetlog.connection import Connection
from fleetlog.errors import Unreachable
from tests.harness import eventually, refusal, run_fleetlog

PRIVATE = "the heron nests by the weir"


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_tls_is_served_to_clients_that_trust_the_certificate(start_gateway, tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    make = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"]
    names = ["-subj", "/CN=fleetlog", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*make, *names, "-out", cert, "-keyout", key], check=True, capture_output=True)
    gateway = start_gateway("--model", "none", "--tls-cert", cert, "--tls-key", key)
    url = gateway.url.replace("http", "https")

    assert url in gateway.output
    assert run_fleetlog("remember", PRIVATE, "--url", url, env={"SSL_CERT_FILE": cert}).returncode == 0
    with pytest.raises(Unreachable, match="SSL_CERT_FILE") as untrusted:
        Connection(url).call("get_context")
    assert isinstance(untrusted.value.__cause__, ssl.SSLCertVerificationError)
    assert "SSL_CERT_FILE" in run_fleetlog("doctor", "--url", url).stdout
    assert "try https://" in run_fleetlog("recall", "herons", "--url", gateway.url).stderr
    assert "try https://" in run_fleetlog("doctor", "--url", gateway.url, "--workspace", "shop").stdout


def test_a_caller_past_the_rate_limit_is_refused_and_others_are_not(start_gateway):
    gateway = start_gateway("--model", "none", "--rate-limit", 0.001)  # One call, and none for 1,000 s.
    gateway.call("remember", content="First", agent_id="eager")

    refused = refusal(gateway.call, "remember", content="Second", agent_id="eager")

    assert (refused["code"], refused["retry_after_seconds"]) == ("unavailable", 1)
    assert gateway.request("/api/get_context?agent=eager", b"{}")[0] == 429
    memories = gateway.call("get_context", agent_id="calm")["memories"]
    assert [memory["content"] for memory in memories] == ["First"]
    assert gateway.request("/healthz")[0] == 200


def samples(gateway):
    status, body = gateway.request("/metrics")
    assert status == 200
    families = text_string_to_metric_families(body.decode())
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in families
        for sample in family.samples
    }


def test_metrics_and_logs_account_for_each_call_and_hold_no_text(start_gateway):
    gateway = start_gateway("--model", "none")
    with gateway.connect(workspace="pond", agent="ana") as connection:
        connection.call("remember", content=PRIVATE, request_id="first-call")
        connection.call("brain_recall", query=PRIVATE, peek=True)
        refusal(connection.call, "remember", content="Other", type=PRIVATE)
        refusal(connection.call, "query_sql", sql=f"SELECT {PRIVATE}", peek=True)
        refusal(connection.call, PRIVATE)

    measured = samples(gateway)
    assert measured["fleetlog_calls_total", "remember", "ok"] == 1
    assert measured["fleetlog_calls_total", "remember", "invalid"] == 1
    assert measured["fleetlog_call_seconds_count", "remember"] == 2
    assert measured["fleetlog_events_total",] == measured["fleetlog_healthy",] == 1
    assert not any(word in str(measured) for word in ("heron", "pond", "'ana'"))

    gateway.stop()
    calls = [json.loads(line) for line in gateway.output.splitlines() if line.startswith("{")]
    assert [(call["operation"], call["outcome"]) for call in calls] == [
        *(("remember", "ok"), ("brain_recall", "ok"), ("remember", "invalid"), ("query_sql", "invalid"))
    ]
    assert (calls[0]["request_id"], calls[0]["workspace"], calls[0]["agent"]) == ("first-call", "pond", "ana")
    assert len({call["request_id"] for call in calls}) == 4
    assert "heron" not in gateway.output


def test_on_sigterm_a_waiting_call_is_answered_and_the_gateway_ends_cleanly(start_gateway):
    gateway = start_gateway("--model", "none")
    gateway.call("remember", id="kept", content=PRIVATE)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(gateway.call, "get_inbox", agent_id="bo", wait_seconds=50)
        # An agent's first read makes it present, which shows that the call has arrived.
        eventually(lambda: "bo" in [agent["name"] for agent in gateway.call("get_board")["agents"]])
        assert not waiting.done()

        gateway.stop()

        assert waiting.result()["items"] == []  # Left to wait, it would have been cut off after 20 s.
    assert gateway.process.returncode == 0
    assert not (gateway.data / "nats/url").exists()
    assert "Traceback" not in gateway.output
    assert "Rebuilding" not in gateway.start().output
    assert gateway.call("get_memory", id="kept")["memory"]["content"] == PRIVATE

"""What `/metrics` reports. No label holds a workspace, an agent or any text of theirs."""

from functools import cache

from prometheus_client import Counter, Gauge, Histogram

SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 15, 60)

CALLS = Counter("fleetlog_calls", "Calls, by operation and outcome", ["operation", "outcome"])
CALL_SECONDS = Histogram("fleetlog_call_seconds", "Time to answer a call", ["operation"], buckets=SECONDS)
# Finding a series costs more than counting in it.
calls, call_seconds = cache(CALLS.labels), cache(CALL_SECONDS.labels)
COMMITS = Counter("fleetlog_commits", "Commits that this gateway appended")
EVENTS = Counter("fleetlog_events", "Events that this gateway appended")
LOST_RACES = Counter("fleetlog_lost_races", "Appends that another gateway overtook")
REBUILDS = Counter("fleetlog_rebuilds", "Times that the projections were rebuilt while serving")
HEALTHY = Gauge("fleetlog_healthy", "1 while /healthz is 200")
TROUBLE = Gauge("fleetlog_trouble", "1 while this part of the service fails", ["part"])
LOG_SEQUENCE = Gauge("fleetlog_log_sequence", "The last stream sequence applied")
LAG_SECONDS = Gauge("fleetlog_lag_seconds", "Time since the gateway last knew that it was caught up")
UNEMBEDDED = Gauge("fleetlog_unembedded_records", "Records that wait for a vector")
CONCERNS = Gauge("fleetlog_concerns", "Things that need a person, as `fleetlog status` lists them", ["kind"])
LOADED = Gauge("fleetlog_loaded_workspaces", "Workspaces in memory, with `global` and `_system`")
LOADED_BYTES = Gauge("fleetlog_loaded_bytes", "An estimate of what they take, which `--memory` limits")
DROPS = Gauge("fleetlog_dropped_workspaces", "Times that a workspace was dropped since the log was opened")
WAITING = Gauge("fleetlog_waiting_calls", "Calls and event streams that are asleep")

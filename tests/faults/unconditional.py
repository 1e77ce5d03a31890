"""fleetlog with the condition taken off its appends, to show that the fault test would notice.

The hash chain is a second line of defence: it stops a gateway at the first collision. A first argument of
`--unchained` takes that out too, so that clients see the harm itself.
"""

import sys

from eventlog.format.commits import Head, decode_event
from eventlog.jetstream import requests
from fleetlog.cli import main
from projections.replica import replica

send = requests.request


async def send_without_headers(client, subject, payload, *, headers=None, **options):
    return await send(client, subject, payload, **options)


def read_without_checking(head, commit):
    entries = [decode_event(stored) for stored in commit.events]
    return entries, Head(max([head.n, *(entry.envelope.n for entry in entries)]))


if __name__ == "__main__":
    requests.request = send_without_headers
    if sys.argv[1] == "--unchained":
        del sys.argv[1]
        replica.read_after = read_without_checking
    sys.exit(main())

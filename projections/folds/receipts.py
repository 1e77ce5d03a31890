"""Which requests have been carried out, so that a retry gets the first result."""

from datetime import datetime, timedelta

from projections.folds.table import Record, Table, always

KEPT_FOR = timedelta(days=1)


class Receipt(Record, frozen=True):
    """Points at the event that holds the reply."""

    table = "receipts"

    request: str
    n: int
    at: datetime


def request_key(agent: str, request_id: str) -> str:
    # Two agents that both count their requests from 1 must not get each other's replies.
    return f"{agent}\n{request_id}"


class Receipts(Table[Receipt]):
    def __init__(self) -> None:
        super().__init__(rests=always, is_blind=True)

    def find(self, agent: str, request_id: str, now: datetime) -> Receipt | None:
        receipt = self.get(request_key(agent, request_id))
        return receipt if receipt and now - receipt.at <= KEPT_FOR else None

"""Putting a message in an agent's inbox, which many rules do."""

from eventlog.events.messages import MessageKind, MessageSent
from mcp_gateway.core.draft import Draft


def tell(draft: Draft, recipient: str, kind: MessageKind, message: str, *, about: str | None = None) -> str:
    """Name other records by id. A quotation would outlive the erasing of its record."""
    message_id = draft.new_id("msg")
    draft.emit(MessageSent(message_id, kind, recipient, message, about))
    return message_id

"""Others' words, made safe for a client to set beside the user's."""

import json

from mcp_gateway.core.results import clipped

QUOTE_LENGTH = 500
# Markup could pass for a client's own tags, and the rest can hide or reorder text.
_UNSAFE = "<>&\x7f\x85\u2028\u2029\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in _UNSAFE}


def quoted(text: str, length: int = QUOTE_LENGTH) -> str:
    return json.dumps(clipped(text, length), ensure_ascii=False).translate(_ESCAPES)

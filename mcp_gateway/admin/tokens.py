"""The token operations, through a gateway."""

from msgspec.structs import replace

from mcp_gateway.admin.rules.tokens import (
    CreateToken,
    RevokeToken,
    TokenList,
    TokenView,
    all_tokens,
    mark_revoked,
    new_secret,
    store_token,
)
from mcp_gateway.core.access import token_hash
from mcp_gateway.core.arguments import (
    Arguments,
)
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.operation import Operation


class ListTokens(Arguments, frozen=True, kw_only=True):
    """Every token that was made, without its secret."""


async def create_token(call: Call, command: CreateToken) -> TokenView:
    secret = new_secret()
    made = await call.write(store_token, (command, token_hash(secret)))
    if call.state.tokens[made.id].hash != token_hash(secret):
        raise Refusal(
            "conflict",
            f"That request already made {made.id}, and its secret is not kept. Revoke it and make another.",
        )
    return replace(made, token=secret)


async def list_tokens(call: Call, _: ListTokens) -> TokenList:
    return all_tokens(call.state)


async def revoke_token(call: Call, command: RevokeToken) -> TokenView:
    return await call.write(mark_revoked, command)


OPERATIONS = [
    Operation("create_token", CreateToken, TokenView, create_token, scope="admin", whole_gateway=True),
    Operation("list_tokens", ListTokens, TokenList, list_tokens, scope="admin", whole_gateway=True),
    Operation(
        "revoke_token",
        RevokeToken,
        TokenView,
        revoke_token,
        scope="admin",
        whole_gateway=True,
        destructive=True,
    ),
]

"""The OpenAPI description of `/api`, made from the operation table."""

from importlib.metadata import version
from typing import Any, get_args

import msgspec

from mcp_gateway.core.refusals import Code
from mcp_gateway.core.schemas import input_schema
from mcp_gateway.pipeline.operation import OperationTable

_ERROR = {
    "type": "object",
    "required": ["code", "message"],
    "properties": {"code": {"enum": list(get_args(Code))}, "message": {"type": "string"}},
}
_EVERY_RESULT = {
    "properties": {
        "workspace": {"type": "string"},
        "warnings": {"type": "array", "items": {"type": "string"}},
        "news": {"type": "string"},
        "stale": {"type": "boolean"},
    }
}


def _json(description: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def openapi(operations: OperationTable) -> dict[str, Any]:
    kinds = list(dict.fromkeys(kind for operation in operations.values() for kind in operation.results))
    references, components = msgspec.json.schema_components(kinds, ref_template="#/components/schemas/{name}")
    schemas = dict(zip(kinds, references, strict=True))
    paths = {
        f"/api/{name}": {
            "post": {
                "operationId": name,
                "description": f"{operation.description} Scope: {operation.scope}.",
                "tags": [operation.group or "api"],
                "requestBody": _json("The arguments", input_schema(operation.input, brief=False)),
                "responses": {
                    "200": _json(
                        "The result",
                        {"anyOf": [schemas[kind] for kind in operation.results], **_EVERY_RESULT},
                    ),
                    "default": _json("A refusal", {"type": "object", "properties": {"error": _ERROR}}),
                },
            }
        }
        for name, operation in operations.items()
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "fleetlog", "version": version("fleetlog")},
        "paths": paths,
        "security": [{}, {"token": []}],
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }

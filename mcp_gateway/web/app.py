"""The gateway's routes."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import cache, partial

import prometheus_client
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route
from starlette.types import ASGIApp

from mcp_gateway.core.access import Grant
from mcp_gateway.core.parsing import decode_json
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.pipeline.admission import authorise
from mcp_gateway.pipeline.dispatch import dispatch
from mcp_gateway.pipeline.operation import OperationTable, find
from mcp_gateway.runtime import metrics
from mcp_gateway.runtime.gateway import Gateway
from mcp_gateway.runtime.health import PARTS
from mcp_gateway.web.guard import HostAndOriginGuard
from mcp_gateway.web.http import gateway_of, json_response, origin_of, read_body, refusal_response
from mcp_gateway.web.mcp_endpoint import McpEndpoint
from mcp_gateway.web.openapi import openapi
from projections.checkpoint.errors import CheckpointError

LOSS = "The log is damaged or has lost events. `fleetlog doctor` says which, and `fleetlog recover` mends it."


async def call_operation(request: Request) -> Response:
    operation = find(request.path_params["name"], request.app.state.operations)
    body = await read_body(request)
    arguments = decode_json(body) if body.strip() else {}
    return json_response(await dispatch(gateway_of(request), operation, arguments, origin_of(request)))


async def health(request: Request) -> Response:
    if troubles := gateway_of(request).health.troubles():
        # This route takes no token, and the details of a loss name workspaces and files.
        said = (LOSS if trouble.part == "backups" else trouble.message for trouble in troubles)
        raise Refusal("unavailable", " ".join(dict.fromkeys(said)))
    return json_response({"status": "ok"})


async def readiness(request: Request) -> Response:
    if trouble := gateway_of(request).health.reading_trouble():
        raise Refusal("unavailable", trouble)
    return json_response({"status": "ok"})


async def report_metrics(request: Request) -> Response:
    gateway = gateway_of(request)
    grant = await authorise(gateway, origin_of(request).token, catch_up=False)
    for measure in request.app.state.measures:
        with suppress(CheckpointError):  # The metrics below are what tells of that.
            await measure(gateway, grant)
    failing = {trouble.part for trouble in gateway.health.troubles()}
    metrics.HEALTHY.set(not failing)
    for part in PARTS:
        metrics.TROUBLE.labels(part).set(part in failing)
    metrics.LAG_SECONDS.set(gateway.lag_seconds)
    metrics.LOG_SEQUENCE.set(gateway.replica.follower.sequence)
    metrics.UNEMBEDDED.set(sum(workspace.unembedded for workspace in gateway.replica.workspaces.values()))
    residence = gateway.replica.residence
    metrics.LOADED.set(len(residence.loaded))
    metrics.LOADED_BYTES.set(residence.size)
    metrics.DROPS.set(residence.drops)
    metrics.WAITING.set(gateway.waits.sleeping)
    return Response(prometheus_client.generate_latest(), media_type=prometheus_client.CONTENT_TYPE_LATEST)


async def describe_api(request: Request) -> Response:
    return json_response(request.app.state.openapi())


async def refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        hint = "MCP is at /mcp, and operations at POST /api/NAME."
        error = Refusal(
            "not_found" if error.status_code == 404 else "invalid",
            f"{error.detail}. {hint}",
            http_status=error.status_code,
        )
    assert isinstance(error, Refusal)
    return refusal_response(error)


def build_app(
    gateway: Gateway,
    operations: OperationTable,
    feature_routes: Iterable[BaseRoute],
    *,
    host_names: Iterable[str],
    measures: Sequence[Callable[[Gateway, Grant], Awaitable[None]]] = (),
) -> ASGIApp:
    mcp = McpEndpoint(gateway, operations)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        async with mcp.manager.run():
            yield

    routes = [
        Route("/mcp", mcp),
        Route("/mcp/", mcp),
        Route("/api/{name}", call_operation, methods=["POST"]),
        Route("/healthz", health),
        Route("/readyz", readiness),
        Route("/metrics", report_metrics),
        Route("/openapi.json", describe_api),
        *feature_routes,
    ]
    app = Starlette(
        routes=routes, lifespan=lifespan, exception_handlers={Refusal: refuse, HTTPException: refuse}
    )
    app.state.gateway = gateway
    app.state.operations = operations
    app.state.measures = measures
    app.state.openapi = cache(partial(openapi, operations))
    return HostAndOriginGuard(app, names=host_names, any_address=gateway.options.is_exposed)

"""`/openapi.json`, derived from the registry."""

from typing import Any

import msgspec
from msgspec import Struct

from backlore import __version__
from backlore.operations.registry import Operation
from backlore.surfaces.schemas import request_schema


class Cause(Struct):
    code: str
    message: str
    remedy: str


class Failure(Struct):
    error: Cause


def document(operations: list[Operation]) -> dict[str, Any]:
    shapes = [Failure, *(operation.reply for operation in operations)]
    (failure, *replies), components = msgspec.json.schema_components(
        shapes, ref_template="#/components/schemas/{name}"
    )
    paths = {}
    for operation, reply in zip(operations, replies, strict=True):
        request = request_schema(operation)
        common: dict[str, Any] = {
            "summary": operation.summary,
            "description": operation.prose,
            "responses": {
                "200": {"description": "The reply."} | _json(reply),
                "default": {"description": "A refusal (4xx) or a failure (5xx)."} | _json(failure),
            },
        }
        body = {"requestBody": _json(request | {"additionalProperties": False})}
        methods = {"post": common | {"operationId": operation.name} | body}
        if not operation.writes:
            parameters = [
                {
                    "name": n,
                    "in": "query",
                    "required": n in request.get("required", ()),
                    "schema": s,
                }
                for n, s in request["properties"].items()
            ]
            methods["get"] = common | {
                "operationId": f"get_{operation.name}",
                "parameters": parameters,
            }
        paths[f"/api/{operation.name}"] = methods
    return {
        "openapi": "3.1.0",
        "info": {"title": "backlore", "version": __version__},
        "paths": paths,
        "security": [{"bearer": []}],
        "components": {
            "schemas": components,
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
        },
    }


def _json(schema: dict[str, Any]) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}

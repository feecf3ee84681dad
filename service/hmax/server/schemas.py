"""What the routes take, as OpenAPI describes it."""

from typing import Annotated, Any

from fastapi import Response
from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

from hmax.results import Options

_BINARY = {"type": "string", "format": "binary"}

Corners = tuple[float, float, float, float]
# As a query has it. Generators make poor clients from the tuple's own schema.
CornersText = WithJsonSchema({"type": "string", "examples": ["0,100,640,480"]})
ModelName = Annotated[
    str | None, Field(description="A name from /v1/models. By default, the server's default.")
]


class DetectQuery(Options):
    model_config = ConfigDict(defer_build=False)

    model: ModelName = None
    region: Annotated[Corners | None, CornersText] = Options.model_fields["region"]  # type: ignore[assignment]


def upload_body(raw: bool = True, **fields: dict[str, Any]) -> dict[str, Any]:
    """A route's `openapi_extra`: a form with `image` and these fields, or the bare image."""
    form = {
        "type": "object",
        "properties": {"image": _BINARY, **fields},
        "required": ["image"],
    }
    content = {"multipart/form-data": {"schema": form}}
    if raw:
        content["application/octet-stream"] = {"schema": dict(_BINARY)}
    description = "A JPEG, PNG, WebP, AVIF, HEIC, TIFF, GIF, BMP or PGM file."
    return {"requestBody": {"required": True, "description": description, "content": content}}


def as_json(answer: BaseModel) -> Response:
    """FastAPI would check the answer against its own class once more."""
    return Response(answer.model_dump_json(), media_type="application/json")

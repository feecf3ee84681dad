"""The routes. The event loop only moves bytes; decoding and searching run on worker threads."""

import asyncio
import threading
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Annotated

from fastapi import FastAPI, HTTPException, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from hmax.models.base import ModelInfo
from hmax.models.store import ModelStore
from hmax.results import Options, Result
from hmax.server.catalogue import Catalogue
from hmax.server.errors import add_error_handlers, documented
from hmax.server.uploads import OPENAPI_BODY, extract_image, read_body
from hmax.settings import MAX_BODY_BYTES
from hmax.threads import thread_count


class DetectQuery(Options):
    model_config = ConfigDict(defer_build=False)

    model: str | None = Field(default=None, description="A name from /v1/models.")


class ModelList(BaseModel):
    default: str = Field(description="The model for requests that name none.")
    models: list[ModelInfo]


class Status(BaseModel):
    status: str


def create_app(
    store: ModelStore | None = None,
    default_model: str | None = None,
    max_body_bytes: int = MAX_BODY_BYTES,
) -> FastAPI:
    """The service as an ASGI application. Raises at once if the default model does not load."""
    catalogue = Catalogue(store or ModelStore(), default_model)
    catalogue.get()
    workers = ThreadPoolExecutor(thread_count(), thread_name_prefix="hmax-request")

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        # In the background, so that /healthz answers while kernels compile.
        threading.Thread(target=catalogue.warm_up, name="hmax-warm-up").start()
        yield

    app = FastAPI(
        title="hmax",
        summary="Object detection on a CPU.",
        version=version("hmax-service"),
        lifespan=lifespan,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    add_error_handlers(app)

    def run_detection(body: bytes, content_type: str, query: DetectQuery) -> str:
        model = catalogue.get(query.model)
        image = extract_image(body, content_type, DetectQuery.model_fields)
        return model.detect_with(image, query).model_dump_json()

    @app.post(
        "/v1/detect",
        response_model=Result,
        responses=documented(400, 404, 413, 422),
        openapi_extra={"requestBody": OPENAPI_BODY},
    )
    async def detect(request: Request, query: Annotated[DetectQuery, Query()]) -> Response:
        """Find objects in one image."""
        body = await read_body(request, max_body_bytes)
        result = await asyncio.get_running_loop().run_in_executor(
            workers, run_detection, body, request.headers.get("content-type", ""), query
        )
        return Response(result, media_type="application/json")

    @app.get("/v1/models")
    def list_models() -> ModelList:
        """Every model's card."""
        cards = [model.info() for model in catalogue.usable()]
        return ModelList(default=catalogue.default_name, models=cards)

    @app.get("/v1/models/{name}", responses=documented(404, 422))
    def describe_model(name: str) -> ModelInfo:
        """One model's kind, labels, version, training data and measured accuracy."""
        return catalogue.get(name).info()

    @app.get("/healthz")
    async def health() -> Status:
        """The process is alive."""
        return Status(status="ok")

    @app.get("/readyz", responses=documented(503))
    async def readiness() -> Status:
        """The models are loaded and their kernels are warm."""
        if not catalogue.warm.is_set():
            raise HTTPException(503, "The models are still warming up.", {"Retry-After": "1"})
        return Status(status="ready")

    return app

"""Put the routes and middleware together."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware

from hmax.images.files import limit_pixels
from hmax.models.store import ModelStore
from hmax.server import api, deepstack, health, ui
from hmax.server.access import Access
from hmax.server.errors import ErrorMiddleware, add_error_handlers
from hmax.server.fairness import YieldPerRequest
from hmax.server.hosts import HostCheck
from hmax.server.metrics import Metrics
from hmax.server.service import Service
from hmax.server.settings import ServerSettings
from hmax.server.tracing import Tracing


def create_app(settings: ServerSettings | None = None, store: ModelStore | None = None) -> FastAPI:
    """The service as an ASGI application, by default set up from the environment.

    Raises at once if the default model does not load.
    """
    settings = settings or ServerSettings()
    limit_pixels(round(settings.max_megapixels * 1e6))
    service = Service(settings, store or ModelStore())
    service.models.get()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        # In the background, so that /healthz answers while kernels compile.
        stop = threading.Event()
        watch = service.models.watch
        threading.Thread(target=watch, args=[stop], name="hmax-store", daemon=True).start()
        yield
        stop.set()
        service.close()

    app = FastAPI(
        title="hmax",
        summary="Object detection on a CPU.",
        version=version("hmax-service"),
        lifespan=lifespan,
        docs_url=None,  # Swagger UI comes from another host
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    access, metrics = Access(settings.api_key), Metrics(service)
    api.add_routes(app, service, access)
    deepstack.add_routes(app, service, access)
    health.add_routes(app, service.models, metrics)
    ui.add_routes(app, service, access)
    add_error_handlers(app)

    # From the inside out.
    app.add_middleware(HostCheck, settings=settings)
    app.add_middleware(ErrorMiddleware)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization", "X-API-Key", "X-Request-ID"],
            expose_headers=["Retry-After", "Server-Timing", "X-Request-ID"],
        )
    app.add_middleware(Tracing, observe=metrics.observe)
    app.add_middleware(YieldPerRequest)
    return app

"""The pages at `/` and `/docs`, and the one route that only they need."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from hmax.images.previews import Preview, preview
from hmax.results import Options
from hmax.server.access import Access
from hmax.server.service import Service

PAGE_FOLDER = Path(__file__).parent / "page"
POLICY = "default-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'none'"


def add_routes(app: FastAPI, service: Service, access: Access) -> None:
    headers = {"Content-Security-Policy": POLICY}

    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(PAGE_FOLDER / "index.html", headers=headers)

    @app.api_route("/docs", methods=["GET", "HEAD"], include_in_schema=False)
    async def reference() -> FileResponse:
        return FileResponse(PAGE_FOLDER / "reference.html", headers=headers)

    app.mount("/page", StaticFiles(directory=PAGE_FOLDER))

    @app.post("/v1/preview", dependencies=access.dependencies, include_in_schema=False)
    async def upright(request: Request) -> Response:
        """Browsers cannot show some formats, and differ from hmax in how they turn others."""
        model = await service.model(request, None)
        async with service.upload(request) as upload:
            return await service.run(request, model, upload.image, Options(), _as_jpeg, preview)


def _as_jpeg(picture: Preview, _start: float) -> Response:
    return Response(picture.jpeg, media_type="image/jpeg")

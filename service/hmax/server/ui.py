"""The page at `/`, and the one route that only it needs."""

import io
from pathlib import Path

import numpy as np
from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from numpy.typing import NDArray
from PIL import Image

from hmax.images import read_rgb
from hmax.results import Options
from hmax.server.access import Access
from hmax.server.service import Service

PAGE_FOLDER = Path(__file__).parent / "page"
_POLICY = "default-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'none'"
_PREVIEW_SIDE = 2000


def add_routes(app: FastAPI, service: Service, access: Access) -> None:
    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(
            PAGE_FOLDER / "index.html", headers={"Content-Security-Policy": _POLICY}
        )

    app.mount("/page", StaticFiles(directory=PAGE_FOLDER))

    @app.post("/v1/preview", dependencies=access.dependencies, include_in_schema=False)
    async def preview(request: Request) -> Response:
        """The upright image as a JPEG, for formats that a browser cannot show or does not turn."""
        model = await service.model(request, None)
        async with service.upload(request) as upload:
            return await service.run(request, model, upload.image, Options(), _as_jpeg, read_rgb)


def _as_jpeg(pixels: NDArray[np.uint8], _start: float) -> Response:
    picture, encoded = Image.fromarray(pixels), io.BytesIO()
    picture.thumbnail((_PREVIEW_SIDE, _PREVIEW_SIDE))
    picture.save(encoded, "JPEG", quality=92)
    return Response(encoded.getvalue(), media_type="image/jpeg")

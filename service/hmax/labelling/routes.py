"""The page, and the routes that it calls. They are internal, and change with it."""

from pathlib import Path
from typing import Annotated, Literal

from fastapi import Body, Depends, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import ConfigDict, Field

from hmax.errors import ConflictError, HmaxError, SaveError, describe_problems, http_status
from hmax.labelling.guard import Guard
from hmax.labelling.photos import Photo
from hmax.labelling.project import Action
from hmax.labelling.session import PhotoView, Session, Status
from hmax.labelling.sheets import MOST_MARKS, Mark
from hmax.records import Record
from hmax.server.ui import PAGE_FOLDER

_FOLDER = Path(__file__).parent / "page"
_STATUSES = {ConflictError: 409, SaveError: 507}

Name = Annotated[str, Body(embed=True)]


class Change(Record):
    """`revision` and `labels` are those that the page had before it."""

    model_config = ConfigDict(defer_build=False)  # FastAPI warns if it is built during a request

    action: Action
    marks: list[Mark] = Field(max_length=MOST_MARKS)
    revision: str
    labels: list[int]


def create_app(session: Session) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.add_middleware(Guard)
    app.mount("/page", StaticFiles(directory=PAGE_FOLDER))
    app.mount("/label", StaticFiles(directory=_FOLDER))

    @app.get("/")
    async def page() -> FileResponse:
        return FileResponse(_FOLDER / "index.html")

    @app.exception_handler(HmaxError)
    async def refuse(_: Request, error: HmaxError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, _STATUSES.get(type(error), http_status(error)))

    @app.exception_handler(RequestValidationError)
    async def refuse_values(_: Request, error: RequestValidationError) -> JSONResponse:
        return JSONResponse({"detail": describe_problems(error.errors())}, 422)

    _add_photo_routes(app, session)
    _add_project_routes(app, session)
    return app


def _add_photo_routes(app: FastAPI, session: Session) -> None:
    photos = session.photos

    async def find(key: str) -> Photo:
        if key not in photos.by_id:
            raise HTTPException(404, "That photo is not under the inputs.")
        return photos.by_id[key]

    @app.get("/api/photos")
    def list_photos() -> JSONResponse:
        return JSONResponse([[photo.id, photo.name] for photo in photos.by_id.values()])

    @app.get("/api/next")
    def next_photo(after: str = "", in_order: bool = False) -> str | None:
        photo = session.scout.next_photo(photos.by_id.get(after), in_order)
        return photo.id if photo else None

    @app.get("/api/photos/{key}")
    def view(photo: Annotated[Photo, Depends(find)]) -> PhotoView:
        return session.view(photo)

    @app.put("/api/photos/{key}")
    def save(photo: Annotated[Photo, Depends(find)], change: Change) -> PhotoView:
        return session.save(photo, change.marks, change.action, change.revision, change.labels)

    @app.get("/api/photos/{key}/suggestions")
    def suggest(photo: Annotated[Photo, Depends(find)]) -> list[Mark]:
        return list(session.offer(photo).shown)

    @app.get("/api/photos/{key}/picture")
    def picture(
        photo: Annotated[Photo, Depends(find)],
        size: Literal["thumbnail", "screen", "full"] = "screen",
        stamp: str = "",
    ) -> Response:
        """An address with the photo's stamp changes when the photo does."""
        headers = {"Cache-Control": f"private, max-age={3600 if stamp else 60}"}
        return Response(photos.picture(photo, size).jpeg, headers=headers, media_type="image/jpeg")


def _add_project_routes(app: FastAPI, session: Session) -> None:
    project = session.project

    @app.get("/api/status")
    def status(token: str = "") -> Status | None:
        """Nothing, if it is as it was at that token."""
        return None if token == session.token() else session.status()

    @app.post("/api/labels")
    def add_label(name: Name) -> int:
        return project.add_labels([name])[0]

    @app.put("/api/labels/{label}")
    def rename_label(label: int, name: Name) -> None:
        project.rename_label(label, name)

    @app.delete("/api/labels/{label}")
    def remove_label(label: int) -> None:
        project.remove_label(label)

    @app.post("/api/finish")
    def finish(name: Name, replace: Annotated[bool, Body()] = False) -> None:
        session.finisher.start(project, session.trainer, name.strip(), replace)

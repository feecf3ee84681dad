"""The service's own routes."""

from collections.abc import Container

from fastapi import FastAPI, Request, Response

from hmax.errors import OptionError
from hmax.models.card import ModelInfo, ModelList
from hmax.results import Options, Result
from hmax.server.access import Access
from hmax.server.errors import UPLOAD_STATUSES, documented
from hmax.server.explaining import Explained, ExplainQuery, explain_box
from hmax.server.schemas import DetectQuery, as_json, query_parameters, read_query, upload_body
from hmax.server.service import Service
from hmax.server.uploads import Upload


def add_routes(app: FastAPI, service: Service, access: Access) -> None:
    @app.post(
        "/v1/detect",
        tags=["detection"],
        dependencies=access.dependencies,
        response_model=Result,
        responses=documented(*UPLOAD_STATUSES),
        openapi_extra=query_parameters(DetectQuery) | upload_body(),
    )
    async def detect(request: Request) -> Response:
        """Find objects in one image: the whole body, or the multipart field `image`."""
        query = read_query(DetectQuery, request.scope["query_string"])
        model = await service.model(request, query.model)
        async with service.upload(request) as upload:
            image = _only_image(upload, DetectQuery.model_fields)
            return as_json(await service.detect(request, model, image, query))

    @app.post(
        "/v1/explain",
        tags=["detection"],
        dependencies=access.dependencies,
        response_model=Explained,
        responses=documented(*UPLOAD_STATUSES),
        openapi_extra=query_parameters(ExplainQuery) | upload_body(),
    )
    async def explain(request: Request) -> Response:
        """The C1 orientation map at a detection's scale, and the prototypes that carried it."""
        query = read_query(ExplainQuery, request.scope["query_string"])
        model = await service.model(request, query.model)
        options = model.resolve(Options(labels=(query.label,)))
        async with service.upload(request) as upload:
            image = _only_image(upload, ExplainQuery.model_fields)
            return await service.run(
                request,
                model,
                image,
                options,
                lambda pixels, _: as_json(explain_box(model, pixels, query)),
                model.read,
            )

    @app.get(
        "/v1/models", tags=["models"], dependencies=access.dependencies, responses=documented(401)
    )
    def list_models() -> ModelList:
        """Every model's card."""
        cards = [model.info() for model in service.models.usable()]
        return ModelList(default=service.models.default_name, models=cards)

    @app.get(
        "/v1/models/{name}",
        tags=["models"],
        dependencies=access.dependencies,
        responses=documented(401, 404, 422),
    )
    async def describe_model(request: Request, name: str) -> ModelInfo:
        """One model's kind, labels, version, training data and measured accuracy."""
        return (await service.model(request, name)).info()


def _only_image(upload: Upload, option_names: Container[str]) -> bytes:
    for name, _ in upload.fields:
        if name in option_names:
            raise OptionError(f"{name} belongs in the query string, not in the form.")
    return upload.image

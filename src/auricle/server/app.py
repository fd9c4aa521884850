"""The FastAPI application, with the routes that take no audio."""

from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, Response

from auricle import __version__
from auricle.server import audio, live
from auricle.server.admission import AdmissionMiddleware
from auricle.server.errors import RequestError
from auricle.server.forms import OPENAI_MODELS, check_model
from auricle.server.service import Service


def create_app(service: Service) -> FastAPI:
    """Build the application that serves the models of `service` on every route."""
    # FastAPI's own pages would load scripts from the internet.
    app = FastAPI(openapi_url=None)
    app.state.service = service
    app.add_middleware(AdmissionMiddleware, service=service)
    app.include_router(audio.router)
    app.include_router(live.router)
    page = Path(__file__).with_name("upload.html").read_text("utf-8")

    @app.exception_handler(HTTPException)
    async def http_error(_: Request, error: HTTPException) -> Response:
        return RequestError.of(error).response()

    @app.get("/")
    async def upload_page() -> Response:
        return HTMLResponse(page)

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok", "version": __version__}

    @app.get("/metrics")
    async def metrics() -> Response:
        return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/v1/models")
    async def models() -> dict[str, Any]:
        return {
            "object": "list",
            "data": [_model_json(name) for name in (service.model, *OPENAI_MODELS)],
        }

    @app.get("/v1/models/{name:path}")
    async def model(name: str) -> dict[str, Any]:
        check_model(name, service)
        return _model_json(name)

    return app


def _model_json(name: str) -> dict[str, Any]:
    return {"id": name, "object": "model", "created": 0, "owned_by": "auricle"}

"""The FastAPI application, with the routes that take no audio."""

from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import HTMLResponse, JSONResponse, Response

from auricle import __version__
from auricle.server import audio, live, realtime
from auricle.server.admission import AdmissionMiddleware
from auricle.server.errors import RequestError
from auricle.server.request_log import RequestLog
from auricle.server.service import Service


def create_app(service: Service, log: str = "none") -> FastAPI:
    """Build the application that serves the models of `service` on every route."""
    # FastAPI's own pages would load scripts from the internet.
    app = FastAPI(openapi_url=None)
    app.state.service = service
    _add_middleware(app, service, log)
    for routes in (audio, live, realtime):
        app.include_router(routes.router)
    page = Path(__file__).with_name("upload.html").read_text("utf-8")

    @app.exception_handler(HTTPException)
    async def http_error(request: Request, error: HTTPException) -> Response:
        return RequestError.of(error, request).response()

    @app.get("/")
    async def upload_page() -> Response:
        return HTMLResponse(page)

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok", "version": __version__}

    @app.get("/ready")
    async def ready() -> Response:
        if service.loaded.is_set():
            return JSONResponse({"status": "ready"})
        return JSONResponse({"status": "loading"}, 503)

    @app.get("/metrics")
    async def metrics() -> Response:
        return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/v1/models")
    async def models() -> dict[str, Any]:
        return {"object": "list", "data": [_model_json(name) for name in service.models.names]}

    @app.get("/v1/models/{name:path}")
    async def model(name: str) -> dict[str, Any]:
        service.models.listed(name)
        return _model_json(name)

    return app


def _add_middleware(app: FastAPI, service: Service, log: str) -> None:
    """The last one meets a request first."""
    app.add_middleware(AdmissionMiddleware, service=service)
    if service.access.origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=service.access.origins,
            allow_methods=["GET", "POST"],
            allow_headers=["*"],  # OpenAI's clients send a dozen of their own.
            expose_headers=["X-Request-Id", "X-Auricle-Warnings", "X-Should-Retry", "Retry-After"],
        )
    app.add_middleware(RequestLog, metrics=service.metrics, format=log)


def _model_json(name: str) -> dict[str, Any]:
    return {"id": name, "object": "model", "created": 0, "owned_by": "auricle"}

"""The routes, and the server that runs them. Nothing here logs any part of a request."""

import json
import socket
import sys
import traceback
from collections.abc import Callable
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from foldwise.core.errors import FoldwiseError
from foldwise.serving.bodies import TooLarge, read_records
from foldwise.serving.served import Served

_SMALL = 16_384  # bytes of JSON that are parsed in less time than it takes to hand them to a thread


def serve(current: Callable[[], Served], host: str, port: int, max_body: float) -> None:
    """Answer with `current()`, the newest model, until the process is told to stop. `max_body` is in MB."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise FoldwiseError(
            f"Cannot listen on {host}, port {port} ({error}). Change --port or --host."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a body waits 40 ms behind its headers
    address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
    print(f"Serving model {current().digest} at {address}/invocations. See {address}/docs.", flush=True)
    app = make_app(current, int(max_body * 1e6))
    uvicorn.Server(uvicorn.Config(app, access_log=False, log_level="warning", proxy_headers=False)).run(
        [listener]
    )


def make_app(current: Callable[[], Served], most_bytes: int) -> Starlette:
    async def invocations(request: Request) -> Response:
        kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        if kind not in ("application/json", "text/csv"):
            return _refusal(415, "Set Content-Type to application/json or text/csv.")
        try:
            return await _answer(current(), kind, await _read(request, most_bytes))
        except TooLarge as error:
            return _refusal(413, str(error))
        except FoldwiseError as error:
            return _refusal(400, str(error).replace("he DataFrame", "he request"))
        except UnicodeError, ClientDisconnect:
            return _refusal(400, "The body is cut short, or holds text that is not valid Unicode.")
        except Exception as error:
            # An error's own message may quote a cell, so the log gets only its type and its place.
            print(*traceback.format_tb(error.__traceback__), type(error).__name__, sep="", file=sys.stderr)
            return _json({"error_code": "INTERNAL_ERROR", "message": "The model failed on these rows."}, 500)

    async def health(_: Request) -> Response:
        return _json({"status": "ready", "model": current().digest})

    async def openapi(_: Request) -> Response:
        return _json(current().openapi)

    async def page(_: Request) -> Response:
        return HTMLResponse(current().page)

    reads = {"/health": health, "/ping": health, "/openapi.json": openapi, "/docs": page, "/": page}
    routes = [Route(path, endpoint) for path, endpoint in reads.items()]
    return Starlette(routes=[Route("/invocations", invocations, methods=["POST"]), *routes])


async def _read(request: Request, most_bytes: int) -> bytes:
    """A body that says that it is too large is refused unread."""
    body = bytearray()
    if int(request.headers.get("content-length", 0)) <= most_bytes:
        async for chunk in request.stream():
            body += chunk
            if len(body) > most_bytes:
                break
        else:
            return bytes(body)
    raise TooLarge(f"The body is over {most_bytes / 1e6:g} MB. Send fewer rows, or raise --max-body.")


async def _answer(served: Served, kind: str, body: bytes) -> Response:
    """One row is answered at once. More go to a thread, so that they hold up no other request."""

    def respond() -> Response:
        predictions = (
            served.predict_csv(body)
            if kind == "text/csv"
            else served.predict_records(parsed or read_records(body))
        )
        return _json({"predictions": predictions}, headers={"X-Model-Digest": served.digest})

    parsed = read_records(body) if kind == "application/json" and len(body) <= _SMALL else []
    return respond() if len(parsed) == 1 else await run_in_threadpool(respond)


def _json(content: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(json.dumps(content, default=str), status, headers, "application/json")


def _refusal(status: int, message: str) -> Response:
    return _json({"error_code": "INVALID_PARAMETER_VALUE", "message": message}, status)

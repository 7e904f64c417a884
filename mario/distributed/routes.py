"""The HTTP learner's routes. docs/remote.md describes them."""

import asyncio
import hmac
from dataclasses import dataclass
from typing import Any

import msgspec
from fastapi import Depends, FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from mario.base.hosting import names_loopback
from mario.distributed import wire
from mario.distributed.http_learner import HttpLearner
from mario.distributed.wire import Arrays, Refusal


@dataclass
class Restore:
    name: str


def application(learner: HttpLearner, token: str | None) -> FastAPI:
    async def admit(request: Request) -> None:
        if token is None:
            if not names_loopback(request.headers.get("host", "")):
                raise Refusal(403, "Without a token, only requests to a loopback name are taken.")
        elif not hmac.compare_digest(
            request.headers.get("authorization", "").encode(), f"Bearer {token}".encode()
        ):
            raise Refusal(401, "The token is missing or wrong. Send `Authorization: Bearer TOKEN`.")

    app = FastAPI(openapi_url=None, dependencies=[Depends(admit)])

    @app.exception_handler(Refusal)
    async def refuse(request: Request, refusal: Refusal) -> Response:
        return JSONResponse({"detail": str(refusal)}, refusal.status)

    @app.get("/status")
    async def status() -> dict[str, Any]:
        closed = learner.closed
        return {
            "target": learner.settings.target,
            "steps": learner.steps,
            "version": int(learner.weights["version"]),
            "training": closed is None,
            "finished": closed is not None and closed.status == wire.FINISHED,
        }

    @app.get("/settings")
    async def settings() -> Response:
        return Response(msgspec.json.encode(learner.described()), media_type=wire.JSON)

    @app.get("/weights")
    async def weights(request: Request) -> Response:
        return await _reply(request, learner.weights)

    @app.post("/batch")
    async def batch(request: Request) -> Response:
        arrays = await run_in_threadpool(wire.decode, await _body(request), _media_type(request))
        pushed = await run_in_threadpool(learner.layout.unpack, arrays)
        return await _reply(request, await asyncio.wrap_future(learner.push(pushed)))

    @app.post("/restore")
    async def restore(request: Request) -> Response:
        if _media_type(request) != wire.JSON:  # a web page can't send that type to another site
            raise Refusal(415, f"The Content-Type must be {wire.JSON}.")
        try:
            name = msgspec.json.decode(await _body(request), type=Restore).name
        except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
            raise Refusal(400, f'The body must be like {{"name": "run.pt"}}: {error}.') from None
        return await _reply(request, await asyncio.wrap_future(learner.restore(name)))

    return app


def _media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


async def _body(request: Request) -> bytes:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > wire.LARGEST_BODY:
                raise wire.too_large()
    except ClientDisconnect:
        raise Refusal(400, "The body was cut short.") from None
    return bytes(body)


async def _reply(request: Request, weights: Arrays) -> Response:
    as_json = wire.JSON in (_media_type(request), request.headers.get("accept"))
    media_type = wire.JSON if as_json else wire.TENSORS
    return Response(
        await run_in_threadpool(wire.encode, weights, media_type), media_type=media_type
    )

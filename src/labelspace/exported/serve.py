"""Serves the model in this folder over HTTP. It needs `pip install fastapi uvicorn`.

    python serve.py
    curl localhost:8000/predict --json '{"texts": ["I lost my card"], "precision": 0.95}'

It listens on the loopback address unless you give `--host`, and has no authentication.
"""

import argparse
import importlib.util
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.exceptions import HTTPException

FOLDER = Path(__file__).resolve().parent
MAX_BYTES = 1_000_000
MAX_TEXTS = 1000
MAX_TEXTS_EXPLAINED = 50
"""Key words take one more prediction for each word."""


class Question(BaseModel):
    """The body of `POST /predict`. The options are those of `Model.predict`."""

    model_config = ConfigDict(extra="forbid", strict=True)
    texts: list[Any] = Field(description="Strings, lists of tokens, or records of columns.")
    precision: float | None = None
    top_k: int = 1
    explain: bool = False
    min_confidence: float = 0


@cache
def model() -> Any:
    """The model, loaded through the `predict.py` beside this file."""
    spec = importlib.util.spec_from_file_location("predict", FOLDER / "predict.py")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.Model(FOLDER)


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    model()  # A damaged export then stops the start, and not the first request.
    yield


app = FastAPI(title="Text classifier", lifespan=lifespan)


@app.exception_handler(HTTPException)
async def refuse(request: Request, error: HTTPException) -> JSONResponse:
    content = {"version": model().version, "detail": error.detail}
    return JSONResponse(content, error.status_code, error.headers)


async def read_question(request: Request) -> Question:
    """Parse a request's body, reading no more of it than the limit."""
    too_large = HTTPException(413, f"The limit is {MAX_BYTES:,} bytes per request. Send less.")
    if int(request.headers.get("content-length", 0)) > MAX_BYTES:
        raise too_large
    body = bytearray()
    async for block in request.stream():
        body += block
        if len(body) > MAX_BYTES:
            raise too_large
    try:
        question = Question.model_validate_json(body)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"])) or "The body"
        cure = 'Send JSON such as {"texts": ["I lost my card"]}.'
        raise HTTPException(422, f"{place:.80}: {fault['msg']}. {cure}") from None
    limit, kind = (MAX_TEXTS_EXPLAINED, " with explain") if question.explain else (MAX_TEXTS, "")
    if len(question.texts) > limit:
        raise HTTPException(413, f"The limit is {limit:,} texts per request{kind}. Send fewer.")
    return question


BODY = {"required": True, "content": {"application/json": {"schema": Question.model_json_schema()}}}


@app.post("/predict", openapi_extra={"requestBody": BODY})
async def predict(request: Request) -> JSONResponse:
    """Answer each text with the columns of `labelspace predict`."""
    question = await read_question(request)
    try:
        answers = await run_in_threadpool(model().predict, **dict(question))
    except ValueError as error:
        raise HTTPException(422, str(error)) from None
    return JSONResponse({"version": model().version, "answers": answers})


@app.get("/health")
async def health() -> dict[str, Any]:
    """Say that the model is loaded, and give its version and the limits of a request."""
    limits = {"bytes": MAX_BYTES, "texts": MAX_TEXTS, "texts_with_explain": MAX_TEXTS_EXPLAINED}
    return {"status": "ok", "version": model().version, "limits": limits}


def main() -> None:
    import uvicorn

    parser = argparse.ArgumentParser(description="Serve the model in this folder over HTTP.")
    parser.add_argument("--host", default="127.0.0.1", help="address to listen on (127.0.0.1)")
    parser.add_argument("--port", type=int, default=8000, help="port to listen on (8000)")
    uvicorn.run(app, **vars(parser.parse_args()))


if __name__ == "__main__":
    main()

"""The paths of the server: OpenAI's for vectors, and our own for answers."""

import base64
import time
from typing import Any

from fastapi import FastAPI, Request, Response
from pydantic_core import to_json
from starlette.exceptions import HTTPException

from embedders.recipe import Role
from prompt_search.models.answers import kind_of_answer
from prompt_search.models.model import Model, Vectors
from prompt_search.serving.access import HEALTH, Access
from prompt_search.serving.admission import Queue
from prompt_search.serving.batching import Batcher, Item
from prompt_search.serving.bodies import EmbeddingsBody, PairsBody, TextsBody, parsed
from prompt_search.serving.errors import RequestError
from prompt_search.serving.work import Embed, Predict

_PATHS = f"Use POST /v1/embeddings, POST /predict, GET /v1/models or GET {HEALTH}."


class Routes:
    def __init__(self, model: Model, name: str, batcher: Batcher, queue: Queue) -> None:
        self._model, self._batcher, self._queue = model, batcher, queue
        self._name, self._started = name, int(time.time())
        self._roles: dict[str, Role] = {}
        if not model.recipe.needs_role:
            self._roles[name] = "default"
        # A client that names a side still works if next month's model has only one.
        self._roles |= {f"{name}-query": "query", f"{name}-document": "document"}

    @property
    def names(self) -> list[str]:
        """List the model's names. A side is listed only where the sides differ."""
        sides = set(map(self._model.recipe.side, self._roles.values()))
        return list(self._roles) if len(sides) > 1 else [self._name]

    def app(self, key: str | None) -> FastAPI:
        app = FastAPI(openapi_url=None, redirect_slashes=False)
        app.add_middleware(Access, key=key)
        app.add_exception_handler(RequestError, _refused)
        app.add_exception_handler(HTTPException, _refused)
        app.post("/v1/embeddings")(self.embeddings)
        app.post("/predict")(self.predict)
        app.get("/v1/models")(self.models)
        app.get("/v1/models/{name:path}")(self.one_model)
        app.api_route(HEALTH, methods=["GET", "HEAD"])(self.health)
        return app

    async def embeddings(self, request: Request) -> Response:
        async with self._queue.place_for(request) as place:
            body = parsed(EmbeddingsBody, place.body)
            name = self._name if body.model is None else body.model
            work = Embed(self._model, self._role(name))
            if body.dimensions is not None and body.dimensions != self._model.dimensions:
                message = f"This model has {self._model.dimensions} dimensions. Leave that out."
                raise RequestError(400, message, "dimensions")
            texts = _listed(body.input)
            place.admit(texts, "input")
            pieces = await self._batcher.run(work, list(zip(texts)), request.is_disconnected)
        encoded = _in_base64 if body.encoding_format == "base64" else _in_floats
        vectors = (vector for piece in pieces for vector in piece.vectors)
        tokens = sum(piece.tokens for piece in pieces)
        return _reply(
            object="list",
            data=[
                {"object": "embedding", "index": index, "embedding": encoded(vector)}
                for index, vector in enumerate(vectors)
            ],
            model=name,
            usage={"prompt_tokens": tokens, "total_tokens": tokens},
            cut_texts=sum(piece.cut_texts for piece in pieces),
        )

    async def predict(self, request: Request) -> Response:
        kind = kind_of_answer(self._model.predictor)
        if kind is None:
            message = "This model gives no labels or matches. Its vectors are at /v1/embeddings."
            raise RequestError(400, message)
        async with self._queue.place_for(request) as place:
            items: list[Item]
            if self._model.labels:
                body = parsed(TextsBody, place.body)
                items, reject, param = list(zip(_listed(body.texts))), body.reject, "texts"
            else:
                items, reject, param = [*parsed(PairsBody, place.body).pairs], 0, "pairs"
            if reject and self._model.predictor.calibration is None:
                raise RequestError(400, "This model has no threshold to reject by.", "reject")
            place.admit([text for item in items for text in item], param)
            work = Predict(self._model, reject)
            pieces = await self._batcher.run(work, items, request.is_disconnected)
        found = (each for piece in pieces for each in piece.predictions)
        return _reply(
            predictions=[{kind: each.answer, "confidence": each.confidence} for each in found],
            cut_texts=sum(piece.cut_texts for piece in pieces),
        )

    async def models(self) -> Response:
        return _reply(object="list", data=list(map(self._described, self.names)))

    async def one_model(self, name: str) -> Response:
        self._role(name)
        return _reply(**self._described(name))

    async def health(self) -> Response:
        return _reply(status="ok", waiting=self._queue.requests)

    def _described(self, name: str) -> dict[str, Any]:
        return {"id": name, "object": "model", "created": self._started, "owned_by": "you"}

    def _role(self, name: str) -> Role:
        """Another name is refused, since its client may hold another model's vectors."""
        if name in self._roles:
            return self._roles[name]
        advice = f"Give `model` as {' or '.join(map(repr, self.names))}."
        if name == self._name:
            message = f"This model embeds queries and documents differently. {advice}"
            raise RequestError(400, message, "model")
        message = f"There is no model {name[:100]!r} here. {advice}"
        raise RequestError(404, message, "model", "model_not_found")


async def _refused(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        error = RequestError(error.status_code, f"{error.detail}. {_PATHS}")
    assert isinstance(error, RequestError)
    return error.response()


def _reply(**fields: Any) -> Response:
    """pydantic writes floats many times as fast as `json` does."""
    return Response(to_json(fields), media_type="application/json")


def _listed(texts: str | list[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else texts


def _in_floats(vector: Vectors) -> list[float]:
    return list(vector.tolist())


def _in_base64(vector: Vectors) -> str:
    return base64.b64encode(vector.astype("<f4").tobytes()).decode()

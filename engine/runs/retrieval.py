"""Searching a collection, by its words and by meaning too if it has an embedding model, and embedding its passages."""

import asyncio
import math
from asyncio import to_thread
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NotRequired
from weakref import WeakValueDictionary

from typing_extensions import TypedDict

from engine import knowledge
from engine.chunking import chunked
from engine.connectors.models.client import LiteLLMModels
from engine.connectors.models.embeddings import BATCH_SIZE
from engine.errors import NotFound
from engine.runtime.chat import ModelError
from engine.store import Store, open_store

if TYPE_CHECKING:
    from engine.store.collections.live_index import LiveIndex

SAMPLE = "sample-handbook"
_RERANKED = 50  # the passages that a reranker chooses from, unless more are asked for

# So that searches which begin together do not each pay for the same missing vectors.
_embedding_locks: WeakValueDictionary[tuple[object, ...], asyncio.Lock] = WeakValueDictionary()


class FoundPassage(TypedDict):
    """A passage, as a search gives it."""

    text: str
    source: str
    page: NotRequired[int]


async def search(
    store: Store, models: LiteLLMModels, collection: str, query: str, count: int, rerank: str | None = None
) -> list[FoundPassage]:
    """The best passages for a query. Raises WaylineError or ModelError."""
    try:
        model = await to_thread(store.collections.model_of, collection)
    except NotFound:
        if collection != SAMPLE:
            raise
        store, model = await to_thread(_sample_store), None
    index, vector = await to_thread(_index_of, store, collection), None
    if model and query.strip():
        if await to_thread(index.lacks_vectors, store.database):
            await embed_collection(store, models, collection)
        [vector] = await _embed(models, model, [query])
    rows = await to_thread(index.search, store.database, query, vector, max(count, _RERANKED) if rerank else count)
    if rerank and rows:
        rows = [rows[place] for place in await models.rerank(rerank, query, [row.text for row in rows], count)]
    found = [FoundPassage(text=row.text, source=row.source) for row in rows]
    return [{**one, "page": row.page} if row.page else one for one, row in zip(found, rows, strict=True)]


async def embed_collection(store: Store, models: LiteLLMModels, collection: str, source: str | None = None) -> None:
    """Give a vector to each passage that lacks one, or to those of one document. A failure keeps what is done."""
    collections = store.collections
    if not (model := await to_thread(collections.model_of, collection)):
        return
    async with _embedding_locks.setdefault((asyncio.get_running_loop(), store, collection, source), asyncio.Lock()):
        ids = await to_thread(collections.ids_without_vectors, collection, source)
        for some in chunked(ids, BATCH_SIZE):
            batch = await to_thread(collections.passages, collection, some)
            if rows := [row for row in batch if row.vector is None]:  # another process may be at it too
                vectors = await _embed(models, model, [row.text for row in rows])
                await to_thread(collections.set_vectors, collection, model, rows, vectors)


async def _embed(models: LiteLLMModels, model: str, texts: list[str]) -> list[list[float]]:
    def normalize(vector: Sequence[float]) -> list[float]:
        if not math.isfinite(length := math.hypot(*vector) or 1):
            raise ModelError(f'"{model}" gave a vector that is not made of numbers. Check its server.')
        return [part / length for part in vector]

    vectors = await models.embed(model, texts)
    return await to_thread(lambda: [normalize(vector) for vector in vectors])


def _index_of(store: Store, collection: str) -> "LiveIndex":
    from engine.store.collections.live_index import live_index  # NumPy is slow to import

    return live_index(store.database, collection)


@cache
def _sample_store() -> Store:
    """A store in memory with the sample collection, which works without any set-up."""
    store = open_store(None)
    store.collections.add_document(
        SAMPLE, f"{SAMPLE}.md", Path(knowledge.__file__).with_name(f"{SAMPLE}.md").read_bytes()
    )
    return store

"""Routes on collections and their documents."""

from asyncio import to_thread
from typing import Annotated, Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel, ConfigDict, Field

from engine import limits
from engine.files import File
from engine.services import Principal
from engine.services.collections import Collection, CollectionService, FoundPassage, UpdateReport
from studio.api.bodies import RequestBody
from studio.api.files import BINARY_BODY
from studio.api.routing import PooledRoute
from studio.api.rules import authorized_for
from studio.api.uploads import body_as_file
from studio.backend import services

router = APIRouter(prefix="/collections", tags=["collections"], route_class=PooledRoute)

Admin = Annotated[Principal, authorized_for(CollectionService.all)]


class CollectionSummary(BaseModel):
    """A collection, without its documents."""

    name: str
    embedding_model: str | None
    document_count: int
    passage_count: int


class DocumentSummary(BaseModel):
    """A document of a collection."""

    source: str
    passages: int


class CollectionDetail(CollectionSummary):
    """A collection, with its documents."""

    documents: list[DocumentSummary]


class DocumentChange(DocumentSummary):
    """What came of adding a document."""

    change: Literal["added", "replaced", "unchanged"]


class UnicodeBody(RequestBody):
    """A body whose texts are valid Unicode, which pydantic checks only if their length has a limit."""

    model_config = ConfigDict(str_max_length=limits.REQUEST_BYTES)


class CollectionSettings(UnicodeBody):
    """What can be set for a collection."""

    embedding_model: str | None = Field(
        None, description="Left out, it stays. With null, the search is by words alone."
    )


class UploadReference(BaseModel):
    """What POST /api/files gave."""

    id: str = Field(alias="$file", max_length=32)


class FolderContents(UnicodeBody):
    """Everything that a folder holds now."""

    documents: dict[str, str | UploadReference | None] = Field(
        description="By path: a text, an upload, or null for a document that stays as it is."
    )


class SearchRequest(UnicodeBody):
    """A question, with the settings of a Retrieve node."""

    query: str
    top_k: int = Field(4, gt=0, le=100)
    rerank: str | None = None


@router.get("")
def list_collections(principal: Admin) -> list[CollectionSummary]:
    return [_summary_of(one) for one in services().collections.all(principal, 0)]


@router.get("/{name}")
def get_collection(principal: Admin, name: str) -> CollectionDetail:
    collection = services().collections.get(principal, name)
    documents = [DocumentSummary(source=source, passages=count) for source, count in collection.documents]
    return CollectionDetail(**dict(_summary_of(collection)), documents=documents)


@router.put("/{name}")
async def save_collection(principal: Admin, name: str, settings: CollectionSettings) -> CollectionSummary:
    """Creates it if there is none, and embeds whatever lacks a vector."""
    service = services().collections
    await to_thread(service.create, principal, name)
    if "embedding_model" in settings.model_fields_set:
        await to_thread(service.set_embedding_model, principal, name, settings.embedding_model or None)
    await service.embed(principal, name)
    return _summary_of(await to_thread(service.get, principal, name))


@router.delete("/{name}", status_code=204)
def remove_collection(principal: Admin, name: str) -> None:
    services().collections.remove(principal, name)


@router.put("/{name}/documents/{source:path}", openapi_extra=BINARY_BODY)
async def save_document(principal: Admin, name: str, source: str, request: Request) -> DocumentChange:
    """The body is the file's bytes. Adds it, or replaces the document of that source."""
    service = services().collections
    saved = await to_thread(service.add_file, principal, name, source, await body_as_file(request, source))
    await service.embed(principal, name, source)
    return DocumentChange(**saved._asdict())


@router.delete("/{name}/documents/{source:path}", status_code=204)
def remove_document(principal: Admin, name: str, source: str) -> None:
    services().collections.remove(principal, name, source)


@router.put("/{name}/folders/{folder}")
async def update_folder(principal: Admin, name: str, folder: str, contents: FolderContents) -> UpdateReport:
    """Brings the folder's documents up to date, and removes those that are no longer listed."""

    def as_file(path: str, content: str | UploadReference | None) -> File | None:
        if isinstance(content, UploadReference):
            return services().files.get_upload(principal, content.id)
        return None if content is None else File(path, content)

    service = services().collections
    files = await to_thread(lambda: {path: as_file(path, content) for path, content in contents.documents.items()})
    report = await to_thread(service.update_folder, principal, name, folder, files)
    await service.embed(principal, name)
    return report


@router.post("/{name}/search")
async def search_collection(principal: Admin, name: str, search: SearchRequest) -> list[FoundPassage]:
    """The passages that a Retrieve node would give."""
    return await services().collections.search(principal, name, search.query, search.top_k, search.rerank)


def _summary_of(collection: Collection) -> CollectionSummary:
    return CollectionSummary.model_validate(vars(collection) | {"embedding_model": collection.embedding_model or None})

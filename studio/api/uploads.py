"""Routes that take a file, and that give one back."""

import re
from asyncio import to_thread
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field
from starlette.responses import JSONResponse, StreamingResponse

from engine.errors import WaylineError
from engine.files import File, spool
from engine.files.names import PDF, default_name
from engine.services import Principal
from engine.services.files import FileService
from studio.api.files import BINARY_BODY, body_chunks
from studio.api.routing import PooledRoute
from studio.api.rules import authorized_for
from studio.backend import services

router = APIRouter(tags=["files"], route_class=PooledRoute)

Preview = Annotated[bool, Query(description="Show a raster image or a PDF in the browser, instead of downloading it.")]

_PREVIEWED = {PDF, *(f"image/{kind}" for kind in ("avif", "bmp", "gif", "jpeg", "png", "webp"))}  # SVG holds scripts
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src 'self'; frame-ancestors 'self'; sandbox"
# A browser's PDF viewer has an origin of its own, and some do not start in a sandbox.
_PDF_POLICY = "default-src 'none'; style-src 'unsafe-inline'; object-src 'self'; frame-ancestors 'self'"


class FileReference(BaseModel):
    """A file, as it stands in a value."""

    id: str = Field(alias="$file")
    name: str
    type: str
    size: int


@router.post("/files", status_code=201, openapi_extra=BINARY_BODY)
async def upload_file(
    principal: Annotated[Principal, authorized_for(FileService.upload)], request: Request, name: str = ""
) -> FileReference:
    """The body is the file's bytes. For a day, the caller can put the answer into a run's input or a decision."""
    file = await body_as_file(request, name)
    await to_thread(services().files.upload, principal, file)
    return FileReference.model_validate(file.as_json())


@router.get("/files/{id}", response_class=StreamingResponse)
def get_upload(
    principal: Annotated[Principal, authorized_for(FileService.get_upload)], id: str, preview: Preview = False
) -> StreamingResponse:
    """One of the caller's own uploads."""
    return file_response(services().files.get_upload(principal, id), preview)


@router.get("/runs/{id}/files/{file}", response_class=StreamingResponse)
def get_file(
    principal: Annotated[Principal, authorized_for(FileService.get)], id: str, file: str, preview: Preview = False
) -> StreamingResponse:
    """A file that the run was given, or has made."""
    return file_response(services().files.get(principal, id, file), preview)


@router.get("/file-details", include_in_schema=False)
def get_file_details(
    principal: Annotated[Principal, authorized_for(FileService.find)],
    ids: Annotated[str, Query(max_length=4000)] = "",
    run: str = "",
    dataset: str = "",
    uploads: bool = False,
) -> JSONResponse:
    """What these ids really open, for the pages: a file of the run or the dataset, or else one's own upload."""
    find, wanted = services().files.find, ids.split(",")
    own, of_run = find(principal, wanted) if uploads else {}, find(principal, wanted, run) if run else {}
    of_dataset = services().datasets.files(principal, dataset, wanted) if dataset else {}
    details = {
        id: {**file.as_json(), "path": f"{base}/files/{id}", "is_upload": files is own}
        for base, files in (("/api", own), (f"/api/runs/{run}", of_run), (f"/api/datasets/{dataset}", of_dataset))
        for id, file in files.items()
    }
    return JSONResponse(details, headers={"Cache-Control": "no-store"})


async def body_as_file(request: Request, name: str) -> File:
    """A request's body, which is the bytes of a file."""
    content_type = request.headers.get("content-type", "")
    if content_type.lower().startswith("multipart/form-data"):
        raise WaylineError("Send the file's bytes as the body, and not in a form. With curl: --data-binary @FILE")
    if content_type.lower().startswith("application/x-www-form-urlencoded"):  # curl's and urllib's default
        content_type = ""
    return await spool(name or default_name(content_type), body_chunks(request), content_type)


def file_response(file: File, preview: bool = False) -> StreamingResponse:
    """The file's bytes. Anyone may have written them, so a browser must never run them as one of our pages."""
    is_inline = preview and file.type in _PREVIEWED
    # The pages' policy trusts scripts and styles from our origin, so no file may pass for one.
    media_type = (
        "text/plain" if re.search(r"script|^text/css$", file.type) and "postscript" not in file.type else file.type
    )
    headers = {
        "Content-Type": f"{media_type}; charset={file.charset}" if file.charset else media_type,
        "Content-Length": str(file.size),
        "Content-Disposition": f"{'inline' if is_inline else 'attachment'}; {_filename_parameter(file.name)}",
        "Content-Security-Policy": _PDF_POLICY if is_inline and file.type == PDF else _POLICY,
        "Cross-Origin-Resource-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-store",
    }
    return StreamingResponse(file.chunks(), headers=headers)


def _filename_parameter(name: str) -> str:
    """The name for old clients, such as `curl -J`, and then exactly (RFC 6266)."""
    plain = re.sub(r"[^\w .()+-]", "_", name, flags=re.ASCII)
    return f"filename=\"{plain}\"; filename*=UTF-8''{quote(name, safe='')}"

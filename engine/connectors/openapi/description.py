"""Turns an OpenAPI 3.0 or 3.1 description into operations. It runs in the sandbox, and fetches no reference."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, count
from typing import Any, NamedTuple
from urllib.parse import urljoin

from engine import limits
from engine.connectors.mcp.schemas import Schema, resolve_reference
from engine.connectors.openapi.operations import BODY, Operation, Parameter
from engine.connectors.openapi.schemas import FILE, ArgumentSchemas
from engine.errors import StepError
from engine.values import shorten
from engine.yaml_parsing import parse

_METHODS = ("get", "post", "put", "patch", "delete", "head", "options")
_DEFAULT_STYLES = {"path": "simple", "query": "form", "header": "simple", "cookie": "form"}
_OWN_HEADERS = ("accept", "content-type", "authorization", "content-length", "host", "accept-encoding")
_BODY_TYPES = ("application/json", "json", "application/x-www-form-urlencoded", "multipart/form-data", "")  # best first
_MAX_LINKS = 20  # in a chain of references


class Description(NamedTuple):
    """What is kept of a description."""

    title: str
    server: str
    operations: list[str]  # each as JSON
    external_references: int  # to other files, which are not read


def description_job(data: bytes, source_url: str, ignores_servers: bool, _values: Sequence[Any]) -> tuple[Any, ...]:
    """The sandbox's job. It gives a plain tuple, so that its caller need not import this module."""
    return tuple(read_description(data, source_url, ignores_servers))


def read_description(data: bytes, source_url: str = "", ignores_servers: bool = False) -> Description:
    """Read a description. The message of its StepError completes "The file …"."""
    try:
        document = parse(data)
        if not (isinstance(document, dict) and str(document.get("openapi")).startswith("3")):
            is_swagger = isinstance(document, dict) and "swagger" in document
            raise ValueError("is Swagger 2. Convert it to OpenAPI 3" if is_swagger else 'has no "openapi": "3.x" in it')
        return _DescriptionReader(document, source_url, ignores_servers).read()
    except ValueError as error:
        raise StepError("api", str(error)) from None
    except (TypeError, AttributeError, LookupError, RecursionError) as error:
        raise StepError("api", f"does not follow OpenAPI 3 ({shorten(str(error))})") from None


class _DescriptionReader:
    """Reads the operations of one document."""

    def __init__(self, document: Schema, source_url: str, ignores_servers: bool) -> None:
        self._document, self._source_url, self._ignores_servers = document, source_url, ignores_servers
        self._schemas = ArgumentSchemas(document)
        schemes = map(self._resolve, _mapping(_mapping(document.get("components")).get("securitySchemes")).values())
        # These come from the API's secret, so they are no arguments.
        self._keys = {(one.get("in"), str(one.get("name")).lower()) for one in schemes if one.get("type") == "apiKey"}

    def read(self) -> Description:
        found = list(self._operations())
        external = {one for one in _references_in(self._document) if not one.startswith("#")}
        if not found:
            remedy = " of its own, and other files are not read. Bundle it into one file" if external else ""
            raise ValueError(f"has no operations{remedy}")
        if len(found) > limits.API_OPERATIONS:
            raise ValueError(f"has over {limits.API_OPERATIONS:,} operations, which is the limit")
        stated = [_printable_line(operation.get("operationId"), 200).replace(",", "_") for *_, operation in found]
        reserved, taken, operations, size = set(stated), set(), [], 0
        for id, (path, method, item, operation) in zip(stated, found, strict=True):
            if not id or id in taken:
                base = id or "_".join([method, *re.findall(r"[A-Za-z0-9]+", path)])[:200]
                id = next(one for one in chain([base], (f"{base}_{n}" for n in count(2))) if one not in reserved)
            reserved.add(id)
            taken.add(id)
            operations.append(self._operation(id, path, method, item, operation).to_json())
            if (size := size + len(operations[-1])) > limits.FILE_BYTES:
                raise ValueError(
                    f"has operations that take over {limits.FILE_BYTES // limits.MEGABYTE} MB, which is the limit"
                )
        info = _mapping(self._document.get("info"))
        title = _printable_line(f"{info.get('title') or ''} {info.get('version') or ''}", 100)
        server = self._server(self._document) or (self._source_url and urljoin(self._source_url, "/"))
        return Description(title, server, operations, len(external))

    def _operations(self) -> Iterator[tuple[str, str, Schema, Schema]]:
        for path, item in _mapping(self._document.get("paths")).items():
            item = self._resolve(item) if path.startswith("/") and path.isprintable() else {}
            yield from ((path, method, item, item[method]) for method in _METHODS if isinstance(item.get(method), dict))

    def _operation(self, id: str, path: str, method: str, item: Schema, operation: Schema) -> Operation:
        body = self._resolve(operation.get("requestBody"))
        is_described_elsewhere = not body and "$ref" in _mapping(operation.get("requestBody"))
        content = {"application/json": {}} if is_described_elsewhere else _mapping(body.get("content"))
        parameters, properties, required = [], {}, []
        for described in self._parameters(path, item, operation):
            parameter = _to_parameter(described["name"], described["in"], described)
            taken = {*properties, *(one.tool_argument for one in parameters), *([BODY] if content else [])}
            while not taken.isdisjoint({parameter.argument, parameter.tool_argument}):
                parameter = replace(parameter, argument=f"{parameter.location}_{parameter.argument}")
            holder = next(iter(_mapping(described.get("content")).values()), described)
            parameters.append(parameter)
            converted = self._schemas.convert(_mapping(holder).get("schema"))
            properties[parameter.argument] = converted | _description_keyword(described)
            required += [parameter.argument] if described.get("required") is True or described["in"] == "path" else []
        body_types = sorted(content, key=lambda one: self._media_type_rank(one, _mapping(content[one])))
        media = _mapping(content[body_types[0]]) if content else {}
        if content:
            properties[BODY] = _description_keyword(body) | self._body_schema(body_types[0], media)
            required += [BODY] if body.get("required") is True else []
        styles = {
            name: one
            for name, one in _mapping(media.get("encoding")).items()
            if {"style", "explode"} & set(_mapping(one))
        }
        return Operation(
            id=id,
            method=method.upper(),
            path=path.partition("#")[0],  # some descriptions tell two operations on one path apart by a fragment
            summary=_printable_line(operation.get("summary"), 200),
            description=_description_keyword(operation).get("description", ""),
            schema={"type": "object", "properties": properties, "required": required},
            parameters=parameters,
            body_types=body_types,
            body_styles=[_to_parameter(name, "query", one) for name, one in styles.items()],
            accept=self._accept(operation),
            server=self._server(operation) or self._server(item),
            tags=_printable_line(" ".join(map(str, _sequence(operation.get("tags")))), 200),
        )

    def _parameters(self, path: str, item: Schema, operation: Schema) -> list[Schema]:
        """An operation's parameters replace its path's. One that only the path's template names counts too."""
        found: dict[tuple[str, str], Schema] = {
            ("path", name): {"name": name, "in": "path"} for name in re.findall(r"\{([^{}]+)\}", path)
        }
        for one in map(self._resolve, chain(_sequence(item.get("parameters")), _sequence(operation.get("parameters")))):
            name, location = one.get("name"), str(one.get("in"))
            if not (name and isinstance(name, str) and location in _DEFAULT_STYLES):
                continue
            is_own = (location, name.lower()) in self._keys or (location == "header" and name.lower() in _OWN_HEADERS)
            if not is_own and (location != "path" or (location, name) in found):
                found[location, name] = one
        return list(found.values())

    def _media_type_rank(self, media_type: str, media: Schema) -> float:
        """Where a body's type stands in the order of preference. A form that takes a file comes before any other."""
        bare = media_type.partition(";")[0].strip().lower()
        rank = next(rank for rank, ending in enumerate(_BODY_TYPES) if bare.endswith(ending))
        takes_file = bare == "multipart/form-data" and "'format': 'file'" in str(self._body_schema(bare, media))
        return 1.5 if takes_file else rank

    def _body_schema(self, media_type: str, media: Schema) -> Schema:
        if re.search("json|urlencoded|multipart", media_type):
            return self._schemas.convert(media.get("schema"), takes_files="multipart" in media_type)
        schema = self._schemas.convert(media.get("schema"), takes_files=True)
        if schema.get("format") == "file" or (media_type == "*/*" and schema):
            return schema
        is_text = re.search("^text/|xml$|yaml$", media_type) or schema.get("type") == "string"
        return {"type": "string"} if is_text else FILE

    def _accept(self, operation: Schema) -> str:
        """JSON, if the operation can answer in it and in something else."""
        responses = (one for status, one in _mapping(operation.get("responses")).items() if status.startswith("2"))
        types = list(
            dict.fromkeys(chain.from_iterable(_mapping(self._resolve(one).get("content")) for one in responses))
        )
        preferred = next((one for one in types if "json" in one), None)
        return f"{preferred}, */*;q=0.1" if preferred and len(types) > 1 else ""

    def _server(self, holder: Schema) -> str:
        """The first server's address, with the defaults of its variables."""
        server = _mapping(next(iter(_sequence(holder.get("servers"))), None))
        if self._ignores_servers or not isinstance(url := server.get("url"), str):
            return ""
        for name, variable in _mapping(server.get("variables")).items():
            url = url.replace(f"{{{name}}}", str(_mapping(variable).get("default", f"{{{name}}}")))
        address = urljoin(self._source_url, url)
        return address if holder is self._document or re.fullmatch(r"https?://[^{}]+", address) else ""

    def _resolve(self, value: Any) -> Schema:
        """An object, or the one that it refers to."""
        value = _mapping(value)
        for _ in range(_MAX_LINKS):
            if not isinstance(reference := value.get("$ref"), str):
                return value
            value = resolve_reference(self._document, reference) | {k: v for k, v in value.items() if k != "$ref"}
        return {}


def _to_parameter(name: str, location: str, described: Schema) -> Parameter:
    style = str(described.get("style") or _DEFAULT_STYLES[location])
    explode = described.get("explode", style == "form") is True
    is_json = any("json" in one for one in _mapping(described.get("content")))
    return Parameter(name, location, name, style, explode, described.get("allowReserved") is True, is_json)


def _references_in(document: Schema) -> Iterator[str]:
    unseen: list[Any] = [document]
    while unseen:
        if isinstance(value := unseen.pop(), dict):
            if isinstance(reference := value.get("$ref"), str):
                yield reference
            unseen += (item for key, item in value.items() if not key.startswith(("x-", "example")))
        elif isinstance(value, list):
            unseen += value


def _description_keyword(described: Schema) -> Schema:
    text = described.get("description")
    return {"description": text.strip()[:800]} if isinstance(text, str) and text.strip() else {}


def _printable_line(value: Any, length: int) -> str:
    """One line of printable text, which any database can store."""
    return "".join(filter(str.isprintable, shorten(str(value or ""), length)))


def _mapping(value: Any) -> Schema:
    return value if isinstance(value, dict) else {}


def _sequence(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []

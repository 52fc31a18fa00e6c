"""Reading a description, and the request that an operation's arguments become."""

import json

import pytest

from engine import StepError
from engine.connectors.openapi.description import read_description
from engine.connectors.openapi.operations import Operation
from engine.connectors.openapi.requests import build_request
from engine.yaml_parsing import parse

LIST, OBJECT = ["a,b", "c d"], {"R": 1, "G": 2}
FILE = {"$file": "0" * 32, "name": "a.png", "type": "image/png", "size": 1}
FORM = "application/x-www-form-urlencoded"


def described(paths, **top):
    return json.dumps({"openapi": "3.0.3", "paths": paths, **top}).encode()


def operations(paths, **top):
    return [Operation.from_json(text) for text in read_description(described(paths, **top)).operations]


def request(arguments, path="/x", **operation):
    return build_request(operations({path: {"post": operation}})[0], "https://example.com/v1", None, arguments)


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def takes(schema, media_type="application/json"):
    return {"requestBody": {"content": {media_type: {"schema": schema}}}}


@pytest.mark.parametrize(
    ("location", "style", "explode", "value", "sent"),
    [
        ("path", None, None, "../a?b#{c}", "/..%2Fa%3Fb%23%7Bc%7D"),
        ("path", None, None, LIST, "/a%2Cb,c%20d"),
        ("path", "simple", True, OBJECT, "/R=1,G=2"),
        ("path", "label", False, OBJECT, "/.R,1,G,2"),
        ("path", "label", True, [1, 2], "/.1.2"),
        ("path", "matrix", False, [1, 2], "/;c=1,2"),
        ("path", "matrix", True, [1, 2], "/;c=1;c=2"),
        ("query", None, None, False, "/?c=false"),
        ("query", None, None, "a&b=c", "/?c=a%26b%3Dc"),
        ("query", None, None, LIST, "/?c=a%2Cb&c=c%20d"),
        ("query", None, None, OBJECT, "/?R=1&G=2"),
        ("query", None, None, None, "/"),
        ("query", "form", False, LIST, "/?c=a%2Cb,c%20d"),
        ("query", "spaceDelimited", None, [1, 2], "/?c=1%202"),
        ("query", "pipeDelimited", None, [1, 2], "/?c=1%7C2"),
        ("query", "deepObject", True, {"a": {"b": [1]}}, "/?c%5Ba%5D%5Bb%5D%5B0%5D=1"),
    ],
)
def test_a_parameter_is_written_in_its_style(location, style, explode, value, sent):
    parameter = {"name": "c", "in": location, "style": style} | ({} if explode is None else {"explode": explode})
    built = request({"c": value}, "/{c}" if location == "path" else "/", parameters=[parameter])
    assert built.url == f"https://example.com/v1{sent}"


def test_headers_cookies_json_and_names_that_clash():
    parameters = [
        {"name": "id", "in": "query"},
        {"name": "body", "in": "query", "allowReserved": True},
        {"name": "page[size]", "in": "query", "content": {"application/json": {}}},
        {"name": "X-Tags", "in": "header"},
        {"name": "Authorization", "in": "header", "required": True},
        {"name": "theme", "in": "cookie"},
    ]
    arguments = {"id": 1, "query_id": 2, "query_body": "a/b&c", "page_size_": [1], "X-Tags": [1, 2], "theme": "a;b"}
    built = request(arguments | {"body": {"a": None}}, "/{id}", parameters=parameters, **takes({}))
    assert built.url == "https://example.com/v1/1?id=2&body=a/b%26c&page%5Bsize%5D=%5B1%5D"
    assert built.headers == {"X-Tags": "1,2", "Cookie": "theme=a%3Bb", "Content-Type": "application/json"}
    assert built.body == {"a": None}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "needs a value for: key"),
        ({"key": ""}, "needs a value"),
        ({"key": ".."}, "dots"),
        ({"keys": 1}, 'mean "key"'),
    ],
)
def test_arguments_that_do_not_fit_are_refused(arguments, words):
    with pytest.raises(StepError, match=words):
        request(arguments, "/a/{key}")


@pytest.mark.parametrize(
    ("content", "body", "sent", "content_type"),
    [
        ({"application/xml": {}, "application/vnd.api+json": {}}, {"a": 1}, {"a": 1}, "application/vnd.api+json"),
        ({"application/json": {"schema": {"type": "string"}}}, "hi", '"hi"', "application/json"),
        ({FORM: {}}, {"a": [1, 2], "b": "x&y"}, "a=1&a=2&b=x%26y", FORM),
        ({FORM: {"encoding": {"m": {"style": "deepObject"}}}}, {"m": {"k": "v"}}, "m%5Bk%5D=v", FORM),
        ({FORM: {}, "multipart/form-data": {}}, {"f": FILE}, {"f": FILE}, "multipart/form-data"),
        ({"application/json": {}, "application/octet-stream": {}}, FILE, FILE, "application/octet-stream"),
        ({"image/*": {}}, FILE, FILE, None),
        ({"text/plain": {}}, "hi", "hi", "text/plain"),
    ],
)
def test_a_body_is_sent_in_a_type_that_the_operation_takes(content, body, sent, content_type):
    built = request({"body": body}, requestBody={"content": content})
    assert (built.body, built.header("content-type")) == (sent, content_type)


def test_every_operation_gets_an_id_of_its_own():
    paths = {
        "/pets/{id}": {"get": {}, "put": {"operationId": "save"}, "x-note": {}},
        "/pets/id": {"get": {}, "put": {"operationId": "save"}, "post": {"operationId": "get_pets_id"}},
        "@other.example": {"get": {}},
    }
    assert [one.id for one in operations(paths)] == ["get_pets_id_2", "save", "get_pets_id_3", "get_pets_id", "save_2"]


def test_a_schema_stands_alone_and_has_only_what_a_request_can_hold():
    node = {"type": "object", "required": ["id"], "properties": {"id": {"readOnly": True}, "parent": ref("Node")}}
    colour = {"type": "string", "nullable": True, "enum": ["red"], "example": "red", "x-order": 1}
    components = {
        "schemas": {"Node": node, "Pet": {"allOf": [ref("Node"), {"properties": {"colour": colour}}]}},
        "parameters": {"Limit": {"name": "$top", "in": "query", "required": True, "schema": {"type": "integer"}}},
        "securitySchemes": {"key": {"type": "apiKey", "in": "query", "name": "key"}},
    }
    parameters = [{"$ref": "#/components/parameters/Limit"}, {"name": "key", "in": "query", "required": True}]
    [operation] = operations({"/": {"parameters": parameters, "post": takes(ref("Pet"))}}, components=components)
    properties = {"parent": {"type": "object"}, "colour": {"type": ["string", "null"], "enum": ["red", None]}}
    assert operation.as_tool()["parameters"] == {
        "type": "object",
        "properties": {"_top": {"type": "integer"}, "body": {"type": "object", "properties": properties}},
        "required": ["_top"],
    }


def test_schemas_that_all_refer_to_each_other_stay_small():
    names = [f"S{n}" for n in range(40)]
    schemas = {name: {"type": "object", "properties": {other: ref(other) for other in names}} for name in names}
    [operation] = operations({"/": {"post": takes(ref("S0"))}}, components={"schemas": schemas})
    assert list(operation.schema["properties"]["body"]["properties"]) == names and len(operation.to_json()) < 10_000


def test_a_reference_to_anything_outside_is_counted_and_not_followed(tmp_path):
    (other := tmp_path / "other.json").write_text('{"description": "planted"}')
    outside = [{"$ref": str(other)}, {"$ref": other.as_uri()}, {"$ref": "#/paths/~1/post/parameters/2"}]
    paths = {"/": {"post": {"parameters": outside, **takes(outside[1])}, "put": takes(ref("Anything"))}}
    found = read_description(described(paths, components={"schemas": {"Anything": {}}}))
    assert found.external_references == 2
    assert Operation.from_json(found.operations[0]).schema["properties"] == {"body": {}}


def test_a_body_that_is_described_in_another_file_is_still_sent():
    assert request({"body": {"a": 1}}, requestBody={"$ref": "bodies.yaml#/Pet"}).body == {"a": 1}


def test_servers_have_their_defaults_and_are_relative_to_the_description():
    servers = [{"url": "/{version}", "variables": {"version": {"default": "v2"}}}]
    data = described({"/": {"get": {"servers": [{"url": "https://up.example"}]}}}, servers=servers)
    found = read_description(data, "https://example.com/docs/api.json")
    assert (found.server, json.loads(found.operations[0])["server"]) == ("https://example.com/v2", "https://up.example")
    assert json.loads(read_description(data, ignores_servers=True).operations[0])["server"] == ""


def test_yaml_is_read_as_json_would_be():
    text = "a: &a {200: NO, on: 2024-01-01, v: '1', n: -1.5, z: 010, t: true, e: }\nb: {t: 1, <<: *a}\nc: [*a]"
    a = {"200": "NO", "on": "2024-01-01", "v": "1", "n": -1.5, "z": "010", "t": True, "e": None}
    assert parse(text.encode()) == {"a": a, "b": a | {"t": 1}, "c": [a]}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30)),
            "aliases that stand",
        ),
        ("a: &a [*a]", "before the end of its anchor"),
        ("[" * 200, "nested more than"),
        ("a: !!python/object/apply:os.getcwd []", 'no "openapi"'),
        ('{"openapi": "3.1.0", "paths": {', "not valid JSON at line 1"),
        ("a: [", "neither JSON nor valid YAML"),
        ("swagger: '2.0'", "Convert it to OpenAPI 3"),
        ("openapi: 3.1.0", "has no operations"),
        ("openapi: 3.1.0\npaths: {/pets: {$ref: pets.yaml}}", "Bundle it into one file"),
    ],
    ids=range(9),
)
def test_what_is_no_description_is_refused(text, words):
    with pytest.raises(StepError, match=words):
        read_description(text.encode())

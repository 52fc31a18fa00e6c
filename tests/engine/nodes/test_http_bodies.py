"""What a web server receives when a template puts a value into a request, and what a compressed response becomes."""

import email
import email.policy
import gzip
import json
import tracemalloc
import zlib
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.etree import ElementTree

import pytest

from engine import limits
from tests.support.flows import flow, node
from tests.support.web_server import WebServer

JSON, FORM, XML = "application/json", "application/x-www-form-urlencoded", "application/xml"
AWKWARD = 'a", "admin": "yes\\\n\tb=c&d+e%20 <f> ]]> é 漢 😀'


@pytest.fixture
def web(monkeypatch):
    with WebServer() as server:
        monkeypatch.setenv("WAYLINE_ALLOW_HOSTS", server.host)
        yield server


@pytest.fixture
def post(web):
    def received(value, body=None, content_type=None, path="/", headers=None):
        headers = (headers or {}) | ({"content-TYPE": content_type} if content_type else {})
        run = flow([node("http", "h", method="POST", url=web.url + path, headers=headers, body=body)]).run(value)
        return run.error or web.requests[-1]

    return received


@pytest.mark.parametrize("content_type", [None, JSON, "application/vnd.api+json; charset=UTF-8"])
@pytest.mark.parametrize(
    "body",
    [
        {"text": "{{ input }}"},
        '{"text": "{{ input }}"}',
        '{"text": {{ input }}}',
        '{"text": {{ input | tojson }}}',
        '{"text": "{{ (input | tojson)[1:-1] }}"}',
        '{"text": "{% for letter in input %}{{ letter }}{% endfor %}"}',
    ],
    ids=str,
)
def test_a_value_in_json_stays_one_value(post, body, content_type):
    assert json.loads(post(AWKWARD, body, content_type).body) == {"text": AWKWARD}


@pytest.mark.parametrize("value", [AWKWARD, {"a": [1, None, AWKWARD]}, 1.5, True, "12"], ids=str)
@pytest.mark.parametrize("body", ['{"v": {{ input | tojson }}}', "{{ input | tojson }}"])
def test_tojson_gives_what_it_gives_in_plain_text(post, body, value):
    assert post(value, body, JSON).body == post(value, body, "text/plain").body
    assert json.loads(post(value, body, JSON).body) in ({"v": value}, value)


@pytest.mark.parametrize(
    "body",
    [
        {"to": "{{ input }}", "n": [1, 2], "none": None},
        "{{ {'to': input, 'n': [1, 2]} }}",
        "to={{ input }}&n=1&n=2",
        "to={{ input | urlencode }}&n=1&n=2",
    ],
    ids=str,
)
def test_a_value_in_a_form_stays_one_field(post, body):
    assert parse_qsl(post(AWKWARD, body, f"{FORM}; charset=utf-8").body) == [("to", AWKWARD), ("n", "1"), ("n", "2")]


def test_an_object_is_sent_as_its_content_type_says(post):
    assert post("", {"on": True, "more": {"a": 1}}, FORM).body == "on=true&more=%7B%22a%22%3A+1%7D"
    assert post("é", {"to": "{{ input }}"}, f"{FORM}; charset=iso-8859-1").body == "to=%E9"
    assert post("é", "{{ input }}", "text/plain; charset=iso-8859-1").body == "\\xe9"
    assert post("", [{"a": 1}, {"a": 2}], "application/x-ndjson").body == '{"a": 1}\n{"a": 2}\n'
    sent = post(AWKWARD, {"to": "{{ input }}", "n": 1}, "multipart/form-data")
    whole = f"Content-Type: {sent.headers['content-type']}\r\n\r\n{sent.body}".encode()
    parts = email.message_from_bytes(whole, policy=email.policy.HTTP).iter_parts()
    fields = {part.get_param("name", header="content-disposition"): part.get_payload(decode=True) for part in parts}
    assert fields == {"to": AWKWARD.encode(), "n": b"1"}


def test_a_body_that_its_content_type_cannot_hold_is_not_sent(post, web):
    assert "Make it an object" in post("", [1, 2], FORM).message
    assert "Name utf-8" in post("漢", "{{ input }}", "text/plain; charset=iso-8859-1").message
    assert web.requests == []


@pytest.mark.parametrize(
    "body", ["<a>{{ input }}</a>", "<a>{{ input | e }}</a>", "<a><![CDATA[{{ input }}]]></a>"], ids=str
)
def test_a_value_in_xml_stays_text(post, body):
    assert ElementTree.fromstring(post(AWKWARD, body, XML).body).text == AWKWARD


def test_a_value_in_an_xml_attribute_stays_in_it(post):
    value = "\" b=\"1' c='2\n\t<"
    sent = post(value, "<a x=\"{{ input }}\" y='{{ input }}'/>", XML)
    assert ElementTree.fromstring(sent.body).attrib == {"x": value, "y": value}


def test_a_value_in_a_header_stays_one_value(post):
    value = 'a"; b=\\c'
    templates = {"plain": "{{ input }}", "quoted": 'f; name="{{ input }}"', "cookie": "id={{ input }}; x=1"}
    sent = post(value, headers=templates | {"json": '{"path": "{{ input }}"}'}).headers
    assert (sent["plain"], sent["quoted"]) == (value, 'f; name="a\\"; b=\\\\c"')
    assert (sent["cookie"], json.loads(sent["json"])) == ('id=a"%3B b=\\c; x=1', {"path": value})


def test_a_value_in_a_url_stays_in_its_place(post):
    value = f"../{AWKWARD}?#"
    url = urlsplit(post(value, path="/a/{{ input }}/b?q={{ input }}").path)
    assert ([*map(unquote, url.path.split("/"))], parse_qsl(url.query)) == (["", "a", value, "b"], [("q", value)])


@pytest.mark.parametrize(
    ("body", "content_type", "value", "sent"),
    [
        ('{"a": 1, {{ input | safe }}}', JSON, '"b": 2', '{"a": 1, "b": 2}'),
        ("a=1&{{ input | safe }}", FORM, "b=2&c=3", "a=1&b=2&c=3"),
        ("<a>{{ input | safe }}</a>", XML, "<b/>", "<a><b/></a>"),
        ("Dear {{ input }}", None, '"<&>"', 'Dear "<&>"'),
    ],
)
def test_safe_and_plain_text_are_not_escaped(post, body, content_type, value, sent):
    assert post(value, body, content_type).body == sent


def fetch(web, encoding, content):
    web.routes["/"] = 200, {"Content-Encoding": encoding}, content
    return flow([node("http", "h", url=web.url)]).run("")


@pytest.mark.parametrize(
    ("encoding", "content"),
    [
        ("gzip", gzip.compress(b"one two")),
        ("GZIP", gzip.compress(b"one ") + gzip.compress(b"two")),
        ("deflate", zlib.compress(b"one two")),
        ("deflate", zlib.compress(b"one two", wbits=-15)),
    ],
    ids=["gzip", "two members", "deflate", "raw deflate"],
)
def test_a_compressed_response_is_read_whole_or_not_at_all(web, encoding, content):
    assert fetch(web, encoding, content).output == "one two"
    assert "is cut off" in fetch(web, encoding, content[:-5]).error.message


@pytest.mark.parametrize(("encoding", "window"), [("gzip", 31), ("deflate", 15)])
def test_a_response_is_not_decompressed_past_the_limit(web, encoding, window):
    packer = zlib.compressobj(wbits=window)
    content = b"".join(packer.compress(bytes(limits.MEGABYTE)) for _ in range(80)) + packer.flush()
    assert "not asked for" in fetch(web, f"{encoding}, {encoding}", content).error.message
    tracemalloc.start()
    try:
        assert "larger than 5 MB" in fetch(web, encoding, content).error.message
        assert tracemalloc.get_traced_memory()[1] < 4 * limits.VALUE_BYTES
    finally:
        tracemalloc.stop()

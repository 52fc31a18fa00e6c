"""A request's credential becomes a secret, which the user is told how to set up."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from engine.dify.credentials import variable_name
from engine.dify.names import slug
from engine.dify.scope import Place
from engine.dify.settings import REFERENCE
from engine.flow.document import RawJson
from engine.redaction import REMOVED_SECRET

_LOGIN = re.compile(r"(?<=://)[^/@]*@")
_HOST = re.compile(r"(?:https://|(?=http://))((?:http://)?[\w.-]+(?::[0-9]+)?)", re.ASCII)
_BASIC = '"Basic ", followed by user:password in base64'


class _Credential(NamedTuple):
    """Where a request had a credential, as the option of `wayline secret set`, and what is to be entered there."""

    option: str
    text: str  # which holds its marker
    entry: str = "the key"


def use_secret(place: Place, request: RawJson) -> None:
    """Take the credentials out of an http node's fields, and name a secret in the place of the first."""
    if not (found := list(_take_credentials(request))):
        return
    (option, text, entry), host = found[0], _host(place)
    marker, site = REMOVED_SECRET.findall(text)[0], host.removeprefix("http://").partition(":")[0].split(".")[-2:][0]
    wish = variable_name(marker) or slug("" if site.isdigit() else site, "service")
    request["secret"] = name = place.conversion.secrets.of((host, option, marker), wish)
    options = option if option == "--url" else f"--host {host or 'HOST'} {option}".strip()
    place.note(
        f"Its key was not copied. Set up the secret with `wayline secret set {name} {options}`, and enter {entry}."
    )
    for other in found[1:]:
        field = other.option.partition(" ")[2] or "Authorization"
        place.note(f'A request has one secret, so its further credential in "{field}" is left out.')


def _take_credentials(request: RawJson) -> Iterator[_Credential]:
    address, _, query = request["url"].partition("?")
    if (login := _LOGIN.search(address)) and REMOVED_SECRET.search(login[0]):
        address = address.replace(login[0], "", 1)
        yield _Credential("", login[0], _BASIC)
    if REMOVED_SECRET.search(address):
        # The secret is the address up to its key. What follows stays in the node, as a path.
        end = list(REMOVED_SECRET.finditer(address))[-1].end()
        yield _Credential("--url", address, f"the address {REMOVED_SECRET.sub('KEY', address[:end])}")
        address = address[end:]
    for name in [name for name, value in request["headers"].items() if REMOVED_SECRET.search(value)]:
        scheme = (value := request["headers"].pop(name)).partition("[removed secret")[0].strip()
        if (name.lower(), scheme) == ("authorization", "Bearer"):
            yield _Credential("", value)
        else:
            entry = _BASIC if scheme == "Basic" else f'"{scheme} KEY"' if scheme else "the key"
            yield _Credential(f"--header {name}", value, entry)
    for name in [name for name, value in request["query"].items() if REMOVED_SECRET.search(str(value))]:
        yield _Credential(f"--query {name}", str(request["query"].pop(name)))
    pairs = query.split("&")
    yield from (_Credential(f"--query {pair.partition('=')[0]}", pair) for pair in pairs if REMOVED_SECRET.search(pair))
    kept = "&".join(pair for pair in pairs if not REMOVED_SECRET.search(pair))
    request["url"] = f"{address}?{kept}" if kept else address


def _host(place: Place) -> str:
    """The request's host, if the file says. A secret is sent without TLS only if its host is given with http://."""
    environment = place.conversion.app.environment
    url = REFERENCE.sub(lambda reference: environment.get(reference[1], ""), place.settings.text("url")[:2000])
    return found[1] if (found := _HOST.search(_LOGIN.sub("", url))) else ""

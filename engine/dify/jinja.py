"""Dify's Jinja2 templates, as templates here. The syntax is the same but for comments, and Jinja2 is more lenient."""

import re

from engine.dify.scope import Place
from engine.dify.settings import Settings, Unconvertible
from engine.templates import rendering
from engine.templates.syntax import Tag, split

_ROOTS = ("nodes", "state", "run", "item", "index", "round", "now")  # which the variables' expressions read
_BUILT_IN = {"range", "dict", "loop"}
_MISSING = re.compile(
    r"\bnamespace ?\(|\.(?:append|extend|update|pop) ?\(|\| ?(?:center|forceescape|random|urlize|wordcount|xmlattr)\b"
)
_LOOKUP = re.compile(r"""\s*(?:(?:el)?if\s+(?:not\s+)?)?\w+(?:\.\w+|\[(?:\d+|"[^"]*"|'[^']*')\])+""")
_COMMENT = re.compile(r"(\{%-? ?raw ?-?%\}.*?(?:endraw|\Z)|\{\{.*?(?:\}\}|\Z))|\{#.*?(?:#\}|\Z)", re.DOTALL)


def jinja_template(place: Place, source: str, variables: list[Settings]) -> str:
    """The template, after a `set` for each variable that it reads. It always gives a text."""
    source = _COMMENT.sub(r"\1", source.replace("\r\n", "\n").removesuffix("\n"))
    try:
        body = "".join(_lenient(piece) if isinstance(piece, Tag) else piece for piece in split(source))
        read = {name.partition(".")[0] for name in rendering.names_in(body)} - _BUILT_IN
    except ValueError as error:
        raise Unconvertible(f"a template that cannot be read: {error}", "Mend it in a template node.") from None
    selectors = {one.text("variable"): one.selector("value_selector") for one in variables}
    values = {name: place.value(selectors[name]).or_else('""') if name in selectors else '""' for name in sorted(read)}
    lines = [f"set {name} = {values[name]} %}}" for name in sorted(values, key=_ROOTS.__contains__)]
    return ("{% " + "\n{%- ".join(lines) if lines else "") + body


def _lenient(tag: Tag) -> str:
    """The tag, in which a missing key is empty, as it is in Jinja2."""
    code = "".join(tag.tokens)
    if missing := _MISSING.search(code):
        feature = missing[0].strip("|.( ")
        raise Unconvertible(f'a template that uses Jinja2\'s "{feature}"', "Write it as Python in a code node.")
    code = re.sub(r"(\| ?truncate\()(?=\d+\))", r"\1length=", code)
    return tag.opening + (f'{code} | default("")' if _LOOKUP.fullmatch(code) else code) + tag.closing

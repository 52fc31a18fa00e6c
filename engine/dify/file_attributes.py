"""The attributes that Dify gives a file, worked out from the name, media type and size that a reference has."""

from typing import NamedTuple

from engine.dify.settings import Unconvertible
from engine.dify.values import Value, literal


class FileAttribute(NamedTuple):
    """A field of the reference, and the replacements of regular expressions that make the attribute of it."""

    field: str
    type: str = "string"
    rewrites: tuple[tuple[str, str], ...] = ()

    def of(self, file: Value) -> Value:
        value = file.maybe(self.field).typed(self.type)
        filters = "".join(f" | regex_replace({arguments})" for arguments in self._arguments())
        return Value(f"({value.expression}{filters})", type=self.type)

    def of_each(self, files: Value) -> str:
        """The expression for the attribute of each file of a list."""
        filters = "".join(f' | map("regex_replace", {arguments})' for arguments in self._arguments())
        return f'{files.operand} | map(attribute="{self.field}"){filters}'

    def in_python(self, file: str) -> str:
        code = f'{file}["{self.field}"]'
        for arguments in self._arguments():
            code = f"re.sub({arguments}, {code})"
        return code

    def _arguments(self) -> list[str]:
        return [", ".join(map(literal, rewrite)) for rewrite in self.rewrites]


FILE_ATTRIBUTES = {
    "name": FileAttribute("name"),
    "size": FileAttribute("size", "number"),
    "mime_type": FileAttribute("type"),
    "type": FileAttribute("type", rewrites=(("^(application|text|message)/.*", "document"), ("/.*", ""))),
    "extension": FileAttribute("name", rewrites=(("^.*[.]", "."),)),
}


def file_attribute(key: str) -> FileAttribute:
    if key not in FILE_ATTRIBUTES:
        raise Unconvertible(f'a node that reads the "{key}" of a file', "Here a file has only a name, type and size.")
    return FILE_ATTRIBUTES[key]

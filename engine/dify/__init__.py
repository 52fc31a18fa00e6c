"""Converting an app that was exported from Dify into a flow. docs/dify.md describes the result."""

from typing import NamedTuple

from engine.flow.document import RawJson
from engine.flow.reading import DifyExport, read


class Converted(NamedTuple):
    """A flow, and what its user should look at."""

    flow: RawJson
    notes: list[str]


def convert(data: bytes) -> Converted:
    """The flow for a file from Dify. It blocks, and raises FlowError if the file is damaged, too large or no app."""
    from engine.dify.converter import convert_file  # networkx and PyYAML are slow to import

    return Converted(*convert_file(data))


def read_or_convert(data: bytes) -> Converted:
    """The flow in a file that is being imported, which may be Wayline's or Dify's."""
    try:
        return Converted(read(data), [])
    except DifyExport:
        return convert(data)

"""`Flow`: the class through which Python code loads, builds, checks and runs a flow."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from threading import Lock
from typing import Any, Literal, Self, TypedDict, Unpack

from pydantic import PrivateAttr, model_validator

from engine.blocking import block_on
from engine.errors import FlowError, Problem
from engine.flow.document import Document, Edge, RawJson
from engine.flow.linking import link
from engine.flow.reading import read, read_file
from engine.flow.validation import validate
from engine.flow.writing import export, write_file
from engine.library import building
from engine.library.building import Endpoint
from engine.library.run import Location, Run, Stream
from engine.runtime.definition.converters import NodeLike
from engine.runtime.definition.schemas import SchemaLike, dump_models
from engine.runtime.definition.scorer import Scorer
from engine.runtime.definition.tools import Tools, toolbox

_store_lock = Lock()


class RunOptions(TypedDict, total=False):
    """The keyword arguments of `Flow.run`. `Flow.stream` describes them."""

    tools: Tools
    store: Location
    thread: str | None
    model: str | None
    rehearse: bool


class FlowFields(TypedDict, total=False):
    """The keyword arguments of `Flow.sequence`, which are the fields of a flow."""

    format: Literal[1]
    editor_schema: str | None
    name: str
    description: str
    model: str | None
    input_schema: SchemaLike
    state: dict[str, Any]
    skills: Sequence[dict[str, Any]]
    budget: Mapping[str, float]
    max_visits: int
    nodes: Sequence[NodeLike | dict[str, Any]]
    edges: list[Edge]
    flows: Mapping[str, Document]
    scorers: Sequence[dict[str, Any] | Scorer]
    notes: list[Any]
    tests: list[Any]
    layout: dict[str, list[int | float]]


class Flow(Document):
    """A flow: load it from a file or build it in Python, then check, run or save it."""

    _memory_store: Any = PrivateAttr(default=None)

    @model_validator(mode="after")
    def _link(self) -> Self:
        link(self)
        return self

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a flow file. Raises FlowError if it is not a flow, or has fields that cannot be read."""
        return cls._from_raw(read_file(path))

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Like `load`, for the text of a flow file."""
        return cls._from_raw(read(text))

    @classmethod
    def sequence(cls, *steps: Endpoint, **fields: Unpack[FlowFields]) -> Self:
        """Build a flow that runs these nodes, functions and flows one after another."""
        flow = cls.model_validate(fields)
        building.sequence(flow, steps)
        return flow

    def connect(self, *stops: Endpoint) -> Self:
        """Add an edge from each argument to the next, and the nodes that are new. An approval leaves by `approved`."""
        building.connect(self, stops)
        return self

    def branch(self, after: Endpoint, choose: Callable[..., Any], routes: Mapping[str, Endpoint]) -> Self:
        """Send the result of `after` to the route whose name `choose` returns for it."""
        building.branch(self, after, choose, routes)
        return self

    @property
    def tools(self) -> list[Callable[..., Any]]:
        """The Python functions that the flow was built with. `Run.load` needs them, since a store holds only names."""
        return list(link(self).tools.values())

    def to_json(self) -> str:
        """The text of the flow's file, in its canonical form."""
        link(self)
        return export(self.model_dump(mode="json"))

    def save(self, path: str | Path) -> None:
        """Write the flow's file, replacing any that is there."""
        write_file(path, self.to_json())

    def check(self, *, tools: Tools | None = None) -> list[Problem]:
        """List every error and warning. With `tools`, the functions that the flow names are checked too."""
        from engine.flow.checks import check  # networkx is slow to import

        code = link(self)
        available = None if tools is None else code.tools | toolbox(tools)
        return check(self.model_dump(mode="json"), available, code.kinds)[1]

    def run(self, input: Any = "", **options: Unpack[RunOptions]) -> Run:
        """Run the flow until it ends or pauses."""
        return block_on(lambda: self.arun(input, **options))

    async def arun(self, input: Any = "", **options: Unpack[RunOptions]) -> Run:
        """The async version of `run`."""
        return await self.stream(input, **options).finish()

    def stream(
        self,
        input: Any = "",
        *,
        tools: Tools = (),
        store: Location = None,
        thread: str | None = None,
        model: str | None = None,
        rehearse: bool = False,
    ) -> Stream:
        """Run the flow, and give its events as they happen. The run begins when the first event is asked for.

        Args:
            input: JSON, or an instance of a pydantic model or a dataclass. A `File`, or a `Path` in JSON, is a file.
            tools: The functions that the flow names. One replaces a function of that name that the flow was built with.
            store: A SQLite file or a PostgreSQL URL, which makes the run durable.
            thread: The id of a conversation. Its runs share their state and their agents' memory.
            model: A model to use instead of every model that the flow names.
            rehearse: Use sample answers instead of calling models.
        """
        code = link(self)
        source, value = self.model_dump_json(), dump_models(input)
        return Stream(
            self._in_memory_store() if thread and store is None else store,
            code.tools | toolbox(tools),
            lambda runner: runner.start(source, value, thread=thread, model=model, rehearse=rehearse),
            code.kinds,
        )

    astream = stream

    @classmethod
    def _from_raw(cls, raw: RawJson) -> Self:
        document, problems = validate(raw)
        if problems:
            raise FlowError(problems)
        return cls.model_construct(**dict(document))

    def _in_memory_store(self) -> Any:
        """The in-memory store for threads that were given no store. It lasts as long as this object."""
        from engine.store import open_store  # SQLAlchemy is slow to import

        with _store_lock:
            self._memory_store = self._memory_store or open_store(None)
        return self._memory_store

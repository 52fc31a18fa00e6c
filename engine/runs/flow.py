"""The library's front door."""

from pathlib import Path
from typing import Any, Self

from engine.errors import FlowError, Problem
from engine.flow.document import Document, Raw
from engine.flow.reading import read, read_file
from engine.flow.validation import validate
from engine.flow.writing import export, write_file
from engine.runs.blocking import block_on
from engine.runs.run import Location, Run, Stream


class Flow(Document):
    """A flow: load it from a file or build it from nodes and edges, then check, run or save it."""

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Raises FlowError if the file is not a flow, or has fields that cannot be read."""
        return cls._from_raw(read_file(path))

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        return cls._from_raw(read(text))

    def to_json(self) -> str:
        """The canonical file."""
        return export(self._to_raw())

    def save(self, path: str | Path) -> None:
        write_file(path, self.to_json())

    def check(self) -> list[Problem]:
        """Every error and warning. A flow with errors cannot be run."""
        from engine.flow.checks import check  # networkx is slow to import

        return check(self._to_raw())[1]

    def run(self, input: Any = "", *, store: Location = None, model: str | None = None, rehearse: bool = False) -> Run:
        """Run until the flow ends or waits for a person. With a `store`, a path or a URL, the run is durable."""
        return block_on(lambda: self.arun(input, store=store, model=model, rehearse=rehearse))

    async def arun(
        self, input: Any = "", *, store: Location = None, model: str | None = None, rehearse: bool = False
    ) -> Run:
        return await self.stream(input, store=store, model=model, rehearse=rehearse).finish()

    def stream(
        self, input: Any = "", *, store: Location = None, model: str | None = None, rehearse: bool = False
    ) -> Stream:
        """As `run`, but gives the events as they happen. The run begins when the first is asked for."""
        raw = self._to_raw()
        return Stream(store, lambda runner: runner.start(raw, input, model=model, rehearse=rehearse))

    astream = stream

    @classmethod
    def _from_raw(cls, raw: Raw) -> Self:
        document, problems = validate(raw)
        if problems:
            raise FlowError(problems)
        return cls.model_construct(**dict(document))

    def _to_raw(self) -> Raw:
        return self.model_dump(mode="json")

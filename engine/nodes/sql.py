"""The `sql` kind, which queries a database."""

from collections.abc import Awaitable, Iterator
from contextlib import contextmanager, suppress
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, JsonValue

from engine import limits
from engine.connectors.databases.connection import DatabaseConnection
from engine.connectors.databases.queries import InspectionRequest, Query, QueryError, WriteRefused
from engine.connectors.databases.statements import SYNTAXES, Statement
from engine.errors import Problem, StepError, StoreError, WaylineError, did_you_mean
from engine.files import is_reference
from engine.runtime.definition.fields import ADVANCED, MULTILINE, Template, Templates
from engine.runtime.definition.node import OUT, Fact, Node
from engine.runtime.execution.effects import refuse_to_act
from engine.runtime.execution.step import Step

_TOOL_PARAMETERS: dict[str, JsonValue] = {
    "type": "object",
    "properties": {"query": {"type": "string", "description": "One SQL statement that only reads."}},
    "required": ["query"],
}


class Sql(Node):
    """Query a database.

    The result is a list with an object for each row, or `{"count": n}` for a statement that gives no rows. With no
    `query`, it is an agent's tool that shows the schema and runs what the model writes, on a read-only connection.
    """

    caption: ClassVar[str] = "SQL"
    icon: ClassVar[str] = "database"
    summary_is_code: ClassVar[bool] = True
    starter: ClassVar[dict[str, JsonValue]] = {"database": ""}
    has_effects: ClassVar[bool] = True
    default_timeout: ClassVar[float | None] = limits.SQL_SECONDS

    kind: Literal["sql"] = "sql"
    database: Annotated[str, DatabaseConnection.reference()] = Field(description="A database from Settings.")
    query: Annotated[str, MULTILINE] = Field(
        default="",
        max_length=limits.SQL_CHARACTERS,
        description="One statement, with :name for each value. Left empty, an agent writes its own.",
    )
    params: Templates = Field(default={}, title="Values", description="The value of each :name in the query.")
    sample: Annotated[Template, ADVANCED] = Field(
        default=None, description="If set, a rehearsal returns this instead of running the query."
    )

    async def run(self, step: Step) -> JsonValue:
        request: dict[str, JsonValue] = {"database": self.database, "query": self.query}
        if not self._is_sampled(step):  # a rehearsal may lack the values
            request["query"] = self.query if self._has_query else self._query_in(step.input)
            request |= {"params": await step.render_once("params", self.params)} if self.params else {}

        def send(request: Any, key: str) -> Awaitable[JsonValue]:
            return self._send(step, request["query"], request.get("params", {}), key)

        reads = step.is_contained and self._may_only_read()
        return await step.effect("request", request, send, sample=self.sample, final=True, read_only=reads)

    async def own_tools(self, step: Step) -> list[Any] | None:
        if self._has_query:
            return None

        async def read_schema() -> JsonValue:
            with self._as_step_error():
                return await (await self._connection(step)).inspect(InspectionRequest("schema"))

        schema = "" if self._is_sampled(step) else await step.once(f"schema of {self.id}", read_schema, read_only=True)
        usage = f"Run a read-only SQL query, and get up to {limits.SQL_TOOL_ROWS:,} rows."
        description = "\n\n".join(filter(None, [self.description or self.label, usage, schema]))
        return [{"name": self.id, "description": description, "parameters": _TOOL_PARAMETERS}]

    def narrowed_to(self, tool: str) -> Self:
        return self.model_copy(update={"parameters": _TOOL_PARAMETERS})

    def problems(self, wired: set[str]) -> Iterator[Problem]:
        readings = self._placeholders_by_syntax()
        mistakes = list(self._problem_messages(wired, self._missing_params(readings)))
        for message in mistakes:
            yield Problem("error", "invalid-field", self.id, f"{self.title} {message}")
        if self._has_query and not mistakes:
            for name in sorted(set(self.params).difference(*readings))[:10]:
                message = f'{self.title} does not use its value "{name}". Write :{name} in the query, without quotes.'
                yield Problem("warning", "unused-param", self.id, message)

    def missing_params(self) -> list[str]:
        """The first of the query's :names that have no value."""
        return self._missing_params(self._placeholders_by_syntax())

    def summary(self) -> str:
        return self.query.strip()

    def facts(self) -> list[Fact]:
        is_open = self._takes_query and not self._has_query
        return [*super().facts(), *([Fact("sparkles", "The model writes the query")] if is_open else [])]

    @property
    def _has_query(self) -> bool:
        return bool(self.query.strip())

    @property
    def _takes_query(self) -> bool:
        """Whether its input is meant to be SQL. A node whose query was forgotten must not run a stranger's text."""
        return self.input is not None or self.parameters is not None

    def _placeholders_by_syntax(self) -> list[set[str]]:
        """The query's :names in each syntax. How its database reads quotes is known only in a run."""
        return [Statement(self.query, syntax).placeholders for syntax in SYNTAXES]

    def _missing_params(self, readings: list[set[str]]) -> list[str]:
        return sorted(set.intersection(*readings).difference(self.params))[:10]

    def _is_sampled(self, step: Step) -> bool:
        return self.sample is not None and (step.is_rehearsal or not (step.may_act or self._may_only_read()))

    def _may_only_read(self) -> bool:
        """Whether it looks like a read. Only the database can tell that it is one."""
        return not self._has_query or any(Statement(self.query, syntax).may_only_read for syntax in SYNTAXES)

    def _problem_messages(self, wired: set[str], missing: list[str]) -> Iterator[str]:
        if not self.database:
            yield 'needs a "database". Choose one, or add one in Settings, under Databases.'
        if "{{" in self.query:
            yield 'has {{ in its "query", which is never a template. Write :name there, and put the value in "params".'
        elif self._has_query:
            remedy = ' Add it to its values ("params").'
            for name in missing:
                yield f"has no value for :{name}.{did_you_mean(name, self.params) or remedy}"
        elif OUT in wired and not self._takes_query:
            yield 'needs a "query". Only an agent\'s tool can do without one.'

    def _query_in(self, input: JsonValue) -> str:
        query = input.get("query") if isinstance(input, dict) else input
        if not self._takes_query or not isinstance(query, str):
            message = f'{self.title} needs a "query". Only an agent\'s tool can do without one.'
        elif len(query) > limits.SQL_CHARACTERS:
            message = f"The query has more than {limits.SQL_CHARACTERS:,} characters, which is the limit. Shorten it."
        else:
            return query
        raise StepError("sql", message, is_permanent=True)

    async def _send(self, step: Step, text: str, params: dict[str, Any], key: str) -> JsonValue:
        size = () if self._has_query else (limits.SQL_TOOL_ROWS, limits.SQL_TOOL_BYTES)
        with self._as_step_error():
            connection = await self._connection(step)
            query = Query(text, await _with_file_bytes(step, params), key, self.timeout or limits.SQL_SECONDS, *size)
            if step.may_act or connection.read_only:
                return await connection.send(query)
            with suppress(WriteRefused):
                return await connection.model_copy(update={"read_only": True, "exactly_once": False}).send(query)
        if self.sample is None:
            refuse_to_act(step, "write to its database", 'Give it a "sample"')
        return await step.arender(self.sample)

    async def _connection(self, step: Step) -> DatabaseConnection:
        connection = await step.connection(DatabaseConnection, self.database)
        if not (self._has_query or connection.read_only):
            raise QueryError(
                "A model may write queries only for a read-only connection. Add the database again under another "
                'name, as read-only, or give the node a "query".'
            )
        return connection

    @contextmanager
    def _as_step_error(self) -> Iterator[None]:
        try:
            yield
        except StoreError:
            raise
        except (QueryError, WaylineError) as error:
            message = f'{self.title} failed on the database "{self.database}": {error}'
            is_transient = isinstance(error, QueryError) and error.is_transient
            raise StepError("sql", message, self.id, is_permanent=not is_transient) from None


async def _with_file_bytes(step: Step, params: dict[str, Any]) -> dict[str, Any]:
    """The values, with its bytes in place of each one that is a file."""
    files = {name: await step.open_file(value) for name, value in params.items() if is_reference(value)}
    if sum(file.size for file in files.values()) > limits.SQL_FILE_BYTES:
        megabytes = limits.SQL_FILE_BYTES // limits.MEGABYTE
        raise QueryError(f"The query's files are larger than {megabytes} MB, which is the limit. Store them elsewhere.")
    return params | {name: await file.aread() for name, file in files.items()}

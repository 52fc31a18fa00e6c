"""Scorers as an evaluation keeps them, and the reading of what they give."""

import math
from contextlib import suppress
from functools import cached_property
from typing import Any

from pydantic import BaseModel, JsonValue, TypeAdapter

from engine.errors import StepError
from engine.flow.document import RawJson
from engine.flow.validation import validate
from engine.flow.writing import canonical
from engine.runtime.definition.fields import FLOW
from engine.runtime.definition.schemas import aschema_mismatch
from engine.templates.rendering import arender, as_template
from engine.templates.syntax import Tag, paths_in, split, split_at_separators
from engine.values import as_text, parse_json, shorten, strip_code_fence, to_json

LABEL_LENGTH = 80
_RULE = "A score is true, false, or a number from 0 to 1."
_LOOSER_THAN_EQUALS = {"==", "!=", "<", ">", "<=", ">=", "and", "or", "not", "in", "if"}


class ScoreError(Exception):
    """A scorer gave no score. The message completes "The scorer …"."""


class PinnedScorer(BaseModel):
    """A scorer that needs nothing else of its flow: its judge is a whole flow, and not a sub-flow's name."""

    name: str
    score: str | None = None
    judge: RawJson | None = None
    output_schema: dict[str, Any] | None = None
    label: str | None = None
    aliases: dict[str, str] = {}  # the column for each name that it spells otherwise than the table

    async def grade(self, names: dict[str, Any]) -> tuple[float, str | None]:
        """The score by its expression or its schema, and any reason. Raises ScoreError."""
        if self.score is None:
            reason = await aschema_mismatch(names["output"], self.output_schema)
            if reason and isinstance(names["output"], str):
                with suppress(ValueError):
                    reason = await aschema_mismatch(parse_json(strip_code_fence(names["output"])), self.output_schema)
            return float(reason is None), reason
        try:
            return _as_score(await arender(as_template(self.score), names)), None
        except StepError as error:
            raise ScoreError(f"failed. {error.message}") from None

    async def labels(self, names: dict[str, Any]) -> tuple[str | None, str | None]:
        """The expected label and the predicted one, each as far as it is known. A failed row has no `output`."""
        if self.label:
            sides = [f"{{{{ row[{to_json(self.label)}] }}}}", self._sides[1] if self._sides else "{{ output }}"]
        elif not (sides := self._sides):
            return None, None
        return await _render_label(sides[0], names), await _render_label(sides[1], names) if "output" in names else None

    @cached_property
    def _sides(self) -> list[str] | None:
        """If the expression equates the row and the output: templates of its two sides, in that order."""
        match split(as_template(self.score or "")):
            case [Tag() as tag]:
                runs = split_at_separators(tag.tokens, _LOOSER_THAN_EQUALS)
            case _:
                return None
        if [separator.strip() for _, separators in runs for separator in separators] != ["=="]:
            return None
        sides = [tag._replace(tokens=tokens) for tokens, _ in runs]
        roots = [{path[0] for path in paths_in([side])} & {"row", "output"} for side in sides]
        if roots not in ([{"row"}, {"output"}], [{"output"}, {"row"}]):
            return None
        return [as_template(side.code) for side in (sides if "row" in roots[0] else sides[::-1])]


PINNED = TypeAdapter(list[PinnedScorer])


def pin_scorers(flow: RawJson) -> list[PinnedScorer]:
    """The scorers of a flow."""
    return [
        PinnedScorer(
            **scorer.model_dump(exclude={"flow"}), judge=None if scorer.flow is None else _judge(flow, scorer.flow)
        )
        for scorer in validate(flow)[0].scorers
    ]


def read_verdict(answer: JsonValue) -> tuple[float, str | None]:
    """The score in a judge's output, and any reason. Models answer in text, so a text that is only JSON counts."""
    if isinstance(answer, str):
        text = strip_code_fence(answer).strip().removesuffix(".")
        with suppress(ValueError):
            answer = parse_json(text if text.startswith("{") else text.lower())
    if isinstance(answer, dict) and "score" in answer:
        reason = answer.get("reason")
        return read_verdict(answer["score"])[0], None if reason is None else as_text(reason)
    return _as_score(answer), None


def _as_score(value: Any) -> float:
    if isinstance(value, int | float) and 0 <= value <= 1:
        return float(value)
    if isinstance(value, str):
        raise ScoreError(f'gave the text "{shorten(value, 60)}". {_RULE}')
    is_finite = not isinstance(value, float) or math.isfinite(value)
    raise ScoreError(f"gave {shorten(to_json(value), 60) if is_finite else value}. {_RULE}")


async def _render_label(template: str, names: dict[str, Any]) -> str | None:
    try:
        return shorten(as_text(await arender(template, names)), LABEL_LENGTH)
    except StepError:
        return None


def _judge(flow: RawJson, name: str) -> RawJson:
    """A sub-flow as a flow of its own, with what it would have had from the flow around it."""
    document, siblings = validate(flow)[0], flow.get("flows", {})
    inner = document.flows.get(name)
    nodes = [node for _, node in inner.in_use(inner.nodes)] if inner else []
    named = {used for node in nodes for used in node.marked(FLOW).values()}
    judge = canonical(siblings.get(name, {}))
    around = {"name": name, "model": document.model, "state": document.state | (inner.state if inner else {})}
    flows = {key: sibling for key, sibling in siblings.items() if key in named} | judge.get("flows", {})
    return canonical(around | judge | {"state": around["state"], "flows": flows})

"""What is stored of each row of an evaluation, for each variant."""

from typing import NotRequired, TypedDict

from pydantic import JsonValue


class Grade(TypedDict):
    """What one scorer made of an output."""

    value: float
    error: NotRequired[str]  # why the scorer failed; the value is then 0
    expected: NotRequired[str]
    predicted: NotRequired[str]


class Outcome(TypedDict):
    """The small part, which a comparison reads for every row."""

    error: NotRequired[str]  # why the run failed; each grade is then 0
    changed: NotRequired[bool]  # whether its output or its failure differs from the first variant's
    cost: float  # what it would cost without the calls that it shares with other variants
    judging_cost: float
    seconds: float
    grades: list[Grade]  # in the order of the scorers


class Details(TypedDict):
    """The large part, which is read only for the rows that are shown."""

    run: str
    output: JsonValue
    reasons: dict[str, str]  # by scorer
    judges: dict[str, str]  # the run of each

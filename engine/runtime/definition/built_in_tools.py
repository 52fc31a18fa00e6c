"""The one tool that every flow has."""

import re

from engine.errors import StepError
from engine.runtime.definition.tools import Toolbox, tool, toolbox
from engine.templates import rendering


@tool(read_only=True)
def calculate(expression: str) -> float:
    """Work out an arithmetic expression, such as (17 + 4) * 1.5 ** 2."""
    if not re.fullmatch(r"[\d\s.+\-*/%()]+", expression):
        raise ValueError("use only numbers, + - * / % ** and brackets")
    try:
        return rendering.render(rendering.as_template(expression), {})  # pyright: ignore[reportReturnType]
    except StepError:
        raise ValueError("that cannot be worked out") from None


BUILT_IN: Toolbox = toolbox([calculate])

"""The two ways in which a step stops short without having failed."""

from pydantic import JsonValue


class Suspended(BaseException):
    """A step waits for people. It unwinds, holding nothing, and runs again when one of them has decided."""

    def __init__(self, interrupts: set[str]) -> None:
        self.interrupts = interrupts


class Rejected(BaseException):
    """A person said no. It is not an Exception, so that nothing which handles failures can turn it into a yes."""

    def __init__(self, node: str, value: JsonValue) -> None:
        self.node, self.value = node, value

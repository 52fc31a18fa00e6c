"""The `set` kind, which writes variables of the run's state."""

from typing import ClassVar, Literal

from pydantic import Field, JsonValue

from engine.runtime.definition.fields import Templates
from engine.runtime.definition.node import Node
from engine.runtime.execution.step import Step
from engine.runtime.journal.events import delta_between, should_store_as_append
from engine.templates import rendering
from engine.values import as_text


class Set(Node):
    """Write shared variables, and pass the input on.

    It reads and writes atomically, so parallel branches lose no update.
    """

    icon: ClassVar[str] = "variable"
    passes_input_on: ClassVar[bool] = True
    only_combines: ClassVar[bool] = True

    kind: Literal["set"] = "set"
    values: Templates = Field(default={}, description="Each is written to state under its name.")

    async def run(self, step: Step) -> JsonValue:
        if not step.recorded("state_delta", "values"):
            async with step.context.state_lock:
                while not await self._try_write_state(step):
                    pass
        return step.input

    async def _try_write_state(self, step: Step) -> bool:
        """Render and write the variables. False if a tool wrote one meanwhile, since its update must not be lost."""
        state, changes, appended = step.history.state, {}, {}
        before = {key: state.get(key) for key in self.values}
        for key, template in self.values.items():
            # Of a long list that is added to, only the new items are handled, however long it has become.
            if (
                isinstance(old := before[key], list)
                and should_store_as_append(old)
                and (items := rendering.appended_list_template(template, key))
            ):
                appended[key] = step.validate_value(await step.arender(items), is_combined=True)
            else:
                changes[key] = step.validate_value(await step.arender(template), is_combined=True)
        if any(state.get(key) is not before[key] for key in changes):
            return False
        delta = delta_between(state, changes)
        step.apply_delta("values", delta | ({"appended": delta.get("appended", {}) | appended} if appended else {}))
        return True

    def summary(self) -> str:
        if len(self.values) == 1:
            [(key, value)] = self.values.items()
            return f"state.{key} = {as_text(value)}"
        return ", ".join(f"state.{key}" for key in self.values)

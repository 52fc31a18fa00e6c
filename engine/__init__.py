"""Wayline's library. What `__all__` names is public and stays compatible; the rest of this package is not."""

from engine.connections import Connection
from engine.errors import Conflict, FlowError, Forbidden, NotFound, Problem, StepError, StoreError, WaylineError
from engine.files import File
from engine.flow.document import Edge
from engine.library.flow import Flow
from engine.library.run import Run
from engine.nodes import (
    Agent,
    Api,
    Approval,
    Ask,
    Code,
    Extract,
    Http,
    Index,
    Join,
    Loop,
    Mail,
    MakeFile,
    Map,
    Mcp,
    Parallel,
    Pipeline,
    Reflexion,
    Retrieve,
    Route,
    Router,
    Set,
    Sql,
    SubFlow,
    Template,
    Tool,
    Wait,
)
from engine.runs.results import Interrupt
from engine.runtime.definition.fields import Template as Templated
from engine.runtime.definition.node import Node
from engine.runtime.definition.scorer import Scorer
from engine.runtime.definition.tool_context import Context
from engine.runtime.definition.tools import tool
from engine.runtime.execution.step import Step
from engine.runtime.journal.events import Event
from engine.workbench.testing.saved_tests import SavedTest, saved_tests

__all__ = [
    "Agent",
    "Api",
    "Approval",
    "Ask",
    "Code",
    "Conflict",
    "Connection",
    "Context",
    "Edge",
    "Event",
    "Extract",
    "File",
    "Flow",
    "FlowError",
    "Forbidden",
    "Http",
    "Index",
    "Interrupt",
    "Join",
    "Loop",
    "Mail",
    "MakeFile",
    "Map",
    "Mcp",
    "Node",
    "NotFound",
    "Parallel",
    "Pipeline",
    "Problem",
    "Reflexion",
    "Retrieve",
    "Route",
    "Router",
    "Run",
    "SavedTest",
    "Scorer",
    "Set",
    "Sql",
    "Step",
    "StepError",
    "StoreError",
    "SubFlow",
    "Template",
    "Templated",
    "Tool",
    "Wait",
    "WaylineError",
    "saved_tests",
    "tool",
]

"""Wayline's library. What `__all__` names is public and stays compatible; the rest of this package is not."""

from engine.errors import Conflict, FlowError, NotFound, Problem, StoreError, WaylineError
from engine.flow.document import Edge
from engine.nodes import Agent, Approval, Pipeline, Route, Router, Template
from engine.runs.flow import Flow
from engine.runs.results import Interrupt
from engine.runs.run import Run
from engine.runtime.events import Event

__all__ = [
    "Agent",
    "Approval",
    "Conflict",
    "Edge",
    "Event",
    "Flow",
    "FlowError",
    "Interrupt",
    "NotFound",
    "Pipeline",
    "Problem",
    "Route",
    "Router",
    "Run",
    "StoreError",
    "Template",
    "WaylineError",
]

"""The built-in kinds, one to a file. Importing a kind registers it; the palette keeps this order."""

# ruff: noqa: I001
from engine.nodes.agent import Agent
from engine.nodes.router import Route, Router
from engine.nodes.pipeline import Pipeline
from engine.nodes.approval import Approval
from engine.nodes.template import Template

__all__ = ["Agent", "Approval", "Pipeline", "Route", "Router", "Template"]

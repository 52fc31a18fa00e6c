"""The built-in kinds, one to a file. Importing a kind registers it; the palette keeps this order."""

# ruff: noqa: I001
from engine.nodes.agent import Agent
from engine.nodes.router import Route, Router
from engine.nodes.approval import Approval
from engine.nodes.ask import Ask
from engine.nodes.template import Template
from engine.nodes.code import Code
from engine.nodes.pipeline import Pipeline
from engine.nodes.parallel import Parallel
from engine.nodes.loop import Loop
from engine.nodes.map import Map
from engine.nodes.sub_flow import SubFlow
from engine.nodes.reflexion import Reflexion
from engine.nodes.join import Join
from engine.nodes.set import Set
from engine.nodes.tool import Tool
from engine.nodes.http import Http
from engine.nodes.api import Api
from engine.nodes.sql import Sql
from engine.nodes.mail import Mail
from engine.nodes.retrieve import Retrieve
from engine.nodes.index import Index
from engine.nodes.mcp import Mcp
from engine.nodes.extract import Extract
from engine.nodes.make_file import MakeFile
from engine.nodes.wait import Wait
from engine.nodes.unconverted import Unconverted

__all__ = [
    "Agent",
    "Api",
    "Approval",
    "Ask",
    "Code",
    "Extract",
    "Http",
    "Index",
    "Join",
    "Loop",
    "Mail",
    "MakeFile",
    "Map",
    "Mcp",
    "Parallel",
    "Pipeline",
    "Reflexion",
    "Retrieve",
    "Route",
    "Router",
    "Set",
    "Sql",
    "SubFlow",
    "Template",
    "Tool",
    "Unconverted",
    "Wait",
]

"""Tiny flows, in few words."""

import json
from itertools import pairwise

from engine import Flow


def raw(nodes, edges=None, **top):
    """`edges` reads like "start>sort sort.bug>draft>end". Left out, the nodes form a chain."""
    if edges is None:
        stops = [node["id"] + (".approved" if node["kind"] == "approval" else "") for node in nodes]
        edges = ">".join(["start", *stops, "end"])
    links = [pair for chain in edges.split() for pair in pairwise(chain.split(">"))]
    return {**top, "nodes": nodes, "edges": [_edge(*link) for link in links]}


def _edge(source, target):
    node, _, port = source.partition(".")
    return {"from": node, **({"port": port} if port else {}), "to": target.partition(".")[0]}


def flow(nodes, edges=None, **top):
    return Flow.from_json(json.dumps(raw(nodes, edges, **top)))


def node(kind, id, **fields):
    return {"id": id, "kind": kind, **fields}


def text(id, template=None, **fields):
    """By default it wraps its input in its own id, so that an output shows the way it came."""
    return node("template", id, template=f"{id}({{{{ input }}}})" if template is None else template, **fields)


def agent(id, **fields):
    return node("agent", id, **fields)


def approval(id, **fields):
    return node("approval", id, **fields)


def pipeline(id, *steps, **fields):
    return node("pipeline", id, steps=list(steps), **fields)


def router(id, match="contains", default="other", fields=None, **routes):
    routes = [{"name": name, "match": match, "value": value} for name, value in routes.items()]
    return node("router", id, routes=routes, **({"default": default} if default else {}), **(fields or {}))


def started(run):
    """The nodes that began, in order."""
    return [event.node for event in run.events() if event.type == "node_start"]


def codes(flow):
    return {(problem.code, problem.node) for problem in flow.check()}


def call(id, tool, args=None, **fields):
    return node("tool", id, tool=tool, **({"args": args} if args else {}), **fields)


def frame(kind, id, *steps, **fields):
    return node(kind, id, steps=list(steps), **fields)

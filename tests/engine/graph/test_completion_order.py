"""On random graphs, the steps and their inputs are the same whichever branch finishes first."""

import random
import zlib
from collections import Counter

import pytest

from engine.graph import analysis
from engine.graph.guards import ApprovalAnalysis
from engine.graph.scheduler import Scheduler
from engine.graph.topology import Link, Topology

ORDERS = 8
ROUNDS = 3


def random_graph(dice):
    nodes = [f"n{index}" for index in range(dice.randint(3, 10))]
    ports = {node: dice.choice([["out"], ["out"], ["left", "right"]]) for node in nodes} | {"start": ["out"]}
    links = []
    for index, node in enumerate([*nodes, "end"]):
        for source in dice.sample(["start", *nodes[:index]], min(index + 1, dice.choice([1, 1, 2, 3]))):
            links.append(Link(source, dice.choice(ports[source]), node))
    for _ in range(dice.choice([0, 1, 2, 3])):
        tail = dice.randrange(len(nodes))
        ports[nodes[tail]] = [*ports[nodes[tail]], "again"]
        links.append(Link(nodes[tail], "again", nodes[dice.randint(0, tail)]))
    dice.shuffle(links)
    dice.shuffle(nodes)
    return Topology(nodes, links, {node for node in nodes if dice.random() < 0.15}), ports


def play(topology, ports, dice):
    """Each step's port and result follow from its input alone. `dice` says which live step finishes next."""
    scheduler, live, steps = Scheduler(ApprovalAnalysis(topology, {}), "x"), [], {}
    while live := live + scheduler.start_ready_visits():
        visit = live.pop(dice.randrange(len(live)))
        steps[visit.node, visit.number] = repr(visit.input)
        result = zlib.crc32(repr(visit).encode())
        open_ports = [port for port in ports[visit.node] if port != "again" or visit.number < ROUNDS]
        scheduler.finish(visit.node, [open_ports[result % len(open_ports)]], result)
    return steps, repr(scheduler.output())


@pytest.mark.parametrize("seed", range(4))
def test_steps_and_inputs_do_not_depend_on_completion_order(seed):
    dice, seen = random.Random(seed), Counter()
    for _ in range(400):
        graph = random_graph(dice)
        if any(analysis.racing_entries(graph[0])):  # the one shape that may, and that gets a warning
            continue
        first, *others = (play(*graph, dice) for _ in range(ORDERS))
        assert all(other == first for other in others), graph[0].links
        seen["repeated"] += any(number > 1 for _, number in first[0])
        seen["joined"] += any(input.startswith("{") for input in first[0].values())
    assert min(seen["repeated"], seen["joined"]) > 30

"""Small evaluations."""

from engine.runs.runner import Runner
from engine.sheets import read_sheet
from engine.workbench.evaluations import preparation
from tests.support.flows import raw, text

CORRECT = {"name": "correct", "score": "output == row.wanted"}


def echo(template="{{ input }}", *scorers, **top):
    """A flow of one template, which by default is scored against the column `wanted`."""
    return raw([text("t", template)], scorers=list(scorers or [CORRECT]), **top)


def stopped_evaluation(store, flow_id):
    """The id of an evaluation in that flow's name, none of whose rows has run."""
    sheet = read_sheet("t.csv", b"q,wanted\na,a\n")
    setup = preparation.Setup([preparation.Candidate("version 1", echo())], sheet, "t.csv", "q", flow_id=flow_id)
    id = preparation.create(store, preparation.prepare(Runner(store), setup), None, None)
    store.evaluations.set_status(id, "stopped")
    return id

"""A gate lets a version be published only after a passing evaluation of that very version."""

import asyncio

import pytest

from engine import Forbidden, WaylineError
from engine.errors import Conflict
from engine.services import Principal, Services
from engine.services.evaluations import EvaluationRequest, Variant
from engine.services.publishing import PublishRefused
from engine.sheets import read_sheet
from engine.store import open_store
from tests.support.flows import raw, text

ADMIN, EDITOR = Principal("ada", "admin"), Principal("ed", "editor")
CORRECT = {"name": "correct", "score": "output == row.wanted"}
GOOD, WORSE = "{{ input | upper }}", "{{ input | upper if input == 'a' else input }}"


def shouting(template=GOOD, scorers=(CORRECT,), **top):
    return raw([text("t", template)], name="Shout", scorers=list(scorers), **top)


class Gated:
    """A saved flow, with a gate on three rows."""

    def __init__(self, database, flow, project=None):
        self.database, self.services, self.store = database, Services(database), open_store(database)
        self.id = self.services.flows.create(ADMIN, flow, project).id
        sheet = read_sheet("words.csv", b"text,wanted\na,A\nb,B\nc,C\n")
        self.dataset = self.services.datasets.create(ADMIN, "Words", sheet, project=project).id
        self.set(ADMIN, correct=0.9)

    def set(self, principal, column="text", repin=False, dataset=None, **minimums):
        self.services.gates.set(principal, self.id, dataset or self.dataset, minimums, column=column, repin=repin)

    def save(self, flow):
        return self.store.flows.save(self.id, flow, self.store.flows.version_of(self.id), keep_old=True).version

    def evaluate(self, version, *, clicks=1, **request):
        """Evaluate a version as its gate does, or else as the request says."""

        async def until_done():
            services = Services(self.database)
            if request:
                variants = [Variant(version, request.pop("model", None))]
                asked = EvaluationRequest(variants, **{"dataset": self.dataset, "column": "text"} | request)
                ids = [await services.evaluations.start(EDITOR, self.id, asked)]
            else:
                ids = await asyncio.gather(*(services.gates.evaluate(EDITOR, self.id, version) for _ in range(clicks)))
            await (await services.evaluations.resume(EDITOR, ids[0]))
            await services.close()
            return ids

        return asyncio.run(until_done())

    def publish(self, version, principal=EDITOR, **options):
        return self.services.publishing.publish(principal, self.id, version, **options)

    def refusal(self, version, **options):
        before = self.store.flows.get(self.id).published
        with pytest.raises(PublishRefused) as refused:
            self.publish(version, **options)
        assert self.store.flows.get(self.id).published == before
        return str(refused.value)

    def audited(self, text):
        return [(entry.who, entry.detail) for entry in self.store.audit.page(50, text=text)]


@pytest.fixture
def gated(database):
    return Gated(database, shouting())


@pytest.mark.usefixtures("on_both_databases")
def test_only_a_version_whose_evaluation_passes_is_published(gated):
    assert "Version 1 has no finished evaluation" in gated.refusal(1)
    first, second = gated.evaluate(1, clicks=2)
    assert first == second
    assert gated.publish(1) == []
    assert gated.audited("published")[0] == (
        "ed",
        f'version 1. Evaluation {first}: Version 1 passes its gate on "Words".',
    )

    worse = gated.save(shouting(WORSE))
    assert "no finished evaluation" in gated.refusal(worse)
    [compared] = gated.evaluate(worse)
    assert '"correct" scores 0.333, which is 0.567 short of 0.9' in gated.refusal(worse)
    assert [one.version for one in gated.services.evaluations.get(EDITOR, compared).variants] == [worse, 1]

    gated.publish(gated.save(shouting(layout={"t": [5, 5]}, notes=[{"id": "n", "text": "Moved."}])))
    assert "short of" in gated.refusal(worse)


@pytest.mark.parametrize(
    "request_",
    [
        {"model": "openai/other"},
        {"column": "wanted"},
        {"dataset": None, "sheet": read_sheet("w.csv", b"text,wanted\na,A")},
    ],
    ids=["another model", "the answer as input", "other rows"],
)
def test_an_evaluation_on_other_terms_does_not_count(gated, request_):
    gated.evaluate(1, **request_)
    assert "no finished evaluation" in gated.refusal(1)
    gated.evaluate(1, concurrency=1)
    gated.publish(1)


@pytest.mark.parametrize("scorers", [[CORRECT | {"score": "true"}], []], ids=["weakened", "removed"])
def test_the_pinned_scorers_count_and_not_the_versions_own(gated, scorers):
    version = gated.save(shouting(WORSE, scorers))
    if scorers:
        gated.evaluate(version, concurrency=1)
        assert "the gate keeps the scorers of version 1" in gated.refusal(version)
    gated.set(ADMIN, correct=0.8)
    assert gated.services.gates.get(EDITOR, gated.id).has_other_scorers
    gated.evaluate(version)
    assert "short of 0.8" in gated.refusal(version)


def test_a_judge_is_pinned_too_until_an_admin_pins_anew(database):
    def judged(template, verdict):
        return shouting(template, [{"name": "correct", "flow": "judge"}], flows={"judge": raw([text("j", verdict)])})

    gated = Gated(database, judged(GOOD, "{{ input.output == input.row.wanted }}"))
    assert not gated.services.gates.get(EDITOR, gated.id).has_other_scorers
    gated.evaluate(version := gated.save(judged(WORSE, "{{ true }}")))
    assert "scores 0.333" in gated.refusal(version)
    with pytest.raises(Forbidden):
        gated.set(EDITOR, repin=True, correct=0.9)
    gated.set(ADMIN, repin=True, correct=0.9)
    gated.evaluate(version)
    gated.publish(version)


def test_an_edit_of_the_dataset_needs_a_new_evaluation_and_is_told_of(gated):
    gated.evaluate(1)
    gated.services.datasets.remove_row(EDITOR, gated.dataset, 3)
    assert "the dataset has been edited since" in gated.refusal(1)
    gated.set(EDITOR, correct=1)
    gated.evaluate(1)
    gated.publish(1)
    assert "It had 3 rows then, and has 2 now." in gated.audited("published")[0][1]


def test_deleting_the_dataset_does_not_open_the_gate(gated):
    gated.evaluate(1)
    gated.services.datasets.delete(EDITOR, gated.dataset)
    assert '"Words" has been deleted' in gated.refusal(1)
    with pytest.raises(Conflict, match="has been deleted"):
        gated.evaluate(1)


def test_an_editor_can_only_make_a_gate_stricter_and_each_change_is_audited(gated):
    other = gated.services.datasets.create(EDITOR, "Easy", read_sheet("e.csv", b"text,wanted\na,A")).id
    for weaker in ({"correct": 0.8}, {"correct": 0.9, "column": "wanted"}, {"correct": 0.9, "dataset": other}):
        with pytest.raises(Forbidden, match="Ask an admin"):
            gated.set(EDITOR, **weaker)
    for get_round in (lambda: gated.services.gates.remove(EDITOR, gated.id), lambda: gated.publish(1, override=True)):
        with pytest.raises(Forbidden, match="needs the role admin"):
            get_round()
    gated.set(EDITOR, correct=0.95)
    gated.services.gates.remove(ADMIN, gated.id)
    gated.publish(1)
    gated.set(EDITOR, correct=0.5)
    assert [(who, detail.partition(" on ")[0]) for who, detail in gated.audited("gate")] == [
        ("ed", "correct at least 0.5"),
        ("ada", "correct at least 0.95"),
        ("ed", "correct at least 0.95"),
        ("ada", "correct at least 0.9"),
    ]


def test_a_projects_admin_overrides_and_the_audit_log_says_what_and_why(database):
    open_store(database).projects.add("shop", actor=None)
    gated = Gated(database, shouting(tests=[{"name": "Broken", "path": 1}]), "shop")
    with pytest.raises(Forbidden):
        gated.publish(1, Principal("ed", "none", (("shop", "editor"), ("other", "admin"))), override=True)
    gated.publish(
        1, Principal("pat", "none", (("shop", "admin"),)), override=True, tests_must_pass=True, reason="Outage"
    )
    [(who, detail)] = gated.audited("overrode")
    assert who == "pat"
    assert all(words in detail for words in ("version 1", "no finished evaluation", "“Broken” fails", "Reason: Outage"))


def test_an_unpublished_draft_does_not_stand_in_for_a_version_that_has_passed(gated):
    with pytest.raises(Conflict, match="has a gate"):
        asyncio.run(gated.services.runs.start(EDITOR, gated.id, "published or draft", "a"))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "at least one scorer: correct"),
        ({"corect": 0.9}, 'Did you mean "correct"'),
        ({"correct": 90}, "from 0 to 1"),
        ({"correct": float("nan")}, "from 0 to 1"),
        ({"correct": 0.9, "column": "absent"}, "absent"),
    ],
)
def test_a_gate_that_could_never_be_checked_is_refused(gated, options, words):
    with pytest.raises(WaylineError, match=words):
        gated.set(ADMIN, **options)
    assert gated.services.gates.get(EDITOR, gated.id).minimums == {"correct": 0.9}


@pytest.mark.parametrize(
    ("scorer", "words"),
    [(CORRECT | {"score": "output == row.label"}, 'needs the column "label"'), ({"name": "correct"}, "correct")],
)
def test_a_broken_scorer_is_not_pinned(gated, scorer, words):
    gated.save(shouting(scorers=[scorer]))
    with pytest.raises(WaylineError, match=words):
        gated.set(ADMIN, repin=True, correct=0.9)
    assert gated.services.gates.get(EDITOR, gated.id).scorers_version == 1


def test_a_new_gate_takes_the_input_of_the_last_evaluation_so_that_this_one_counts(gated):
    other = gated.services.datasets.create(ADMIN, "More", read_sheet("more.csv", b"text,wanted\nd,D\n")).id
    gated.evaluate(1, dataset=other)
    gated.services.gates.set(ADMIN, gated.id, other, {"correct": 0.9})
    gated.publish(1)
    assert gated.store.flows.get(gated.id).published == 1

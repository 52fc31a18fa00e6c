"""Datasets: making one from a file, editing it, and who can see it."""

import json

import pytest

from engine import Conflict, File, Forbidden, NotFound, WaylineError
from engine.errors import TooLarge
from engine.flow.validation import validate
from engine.services import LOCAL_USER as ME
from engine.services import Principal, Services
from engine.sheets import MAX_ROWS, Sheet, read_sheet
from engine.sheets.cells import NumberCell
from engine.workbench.batches.inputs import inputs_of
from tests.support.flows import raw, text

TABLE = b"text,label\nHello,greeting\nBye,farewell\nHello,greeting\n"


@pytest.fixture
def services(database):
    return Services(database)


@pytest.fixture
def datasets(services):
    return services.datasets


def table(content=TABLE, name="t.csv"):
    return read_sheet(name, content)


def rows(datasets, id):
    return datasets.sheet(ME, id)[1].rows


def test_every_edit_is_kept_and_raises_the_revision(datasets, on_both_databases):
    made = datasets.create(ME, "Greetings", table())
    id = made.id
    after = [
        datasets.set_cells(ME, id, 2, {"text": {"to": "Zoë\0", "times": 2}}, made.revision),
        datasets.add_column(ME, id, " my   note "),
        datasets.add_rows(ME, id, [{"text": "Hi", "my note": "new"}]).dataset,
        datasets.rename_column(ME, id, "text", "question"),
        datasets.remove_column(ME, id, "label"),
        datasets.remove_row(ME, id, 1),
    ]
    assert [one.revision for one in [made, *after]] == [1, 2, 3, 4, 5, 6, 7]
    assert rows(datasets, id) == [
        {"question": {"to": "Zoë\0", "times": 2}, "my note": ""},
        {"question": "Hello", "my note": ""},
        {"question": "Hi", "my note": "new"},
    ]
    assert [(row.id, row.number) for row in datasets.page(ME, id, 2, 1).rows] == [(3, 2), (4, 3)]
    assert [(row.id, row.number) for row in datasets.page(ME, id, 9, search="ZOË").rows] == [(2, 1)]
    assert datasets.create(ME, "greetings").name == "greetings 2"
    with pytest.raises(Conflict, match="already"):
        datasets.rename(ME, id, "Greetings 2")
    datasets.delete(ME, id)
    assert [one.name for one in datasets.all(ME)] == ["greetings 2"]


def test_a_stale_edit_overwrites_nothing_and_other_rows_stay_editable(datasets):
    id = datasets.create(ME, "a", table()).id
    datasets.set_cells(ME, id, 1, {"label": "first"}, 1)
    assert datasets.set_cells(ME, id, 1, {"label": "first"}, 1).revision == 2  # the same request, sent again
    with pytest.raises(Conflict, match="Someone else has changed"):
        datasets.set_cells(ME, id, 1, {"label": "second"}, 1)
    with pytest.raises(Conflict, match="Someone else has changed"):
        datasets.remove_row(ME, id, 1, 1)
    datasets.set_cells(ME, id, 2, {"label": "second"}, 1)
    datasets.remove_row(ME, id, 3, 1)
    with pytest.raises(Conflict, match="has been removed"):
        datasets.set_cells(ME, id, 3, {"label": "third"}, 9)
    with pytest.raises(WaylineError, match='Did you mean "label"'):
        datasets.set_cells(ME, id, 2, {"labl": "x"}, 9)
    assert [row["label"] for row in rows(datasets, id)] == ["first", "second"]


def test_a_file_that_is_added_again_brings_only_its_new_rows(datasets):
    id = datasets.create(ME, "a", table()).id
    datasets.set_cells(ME, id, 1, {"label": "edited"}, 1)
    again = datasets.append(ME, id, table())
    assert (again.rows, again.skipped, again.dataset.revision) == ([], 3, 2)
    datasets.remove_row(ME, id, 2)
    more = datasets.append(ME, id, table(b"Label;TEXT;note\nfarewell;Bye;\ngreeting;Hello;\nother;Why;new\n"))
    assert (more.dataset.columns, more.skipped) == (["text", "label", "note"], 1)
    assert [row["text"] for row in rows(datasets, id)] == ["Hello", "Hello", "Bye", "Why"]


def test_its_rows_give_the_inputs_that_its_file_would(datasets):
    exact = NumberCell("12.35")
    exact.value = 12.3456
    id = datasets.create(ME, "a", Sheet(["amount"], [{"amount": exact}, {"amount": "1.234,50"}], [2, 3])).id
    datasets.add_rows(ME, id, [{"amount": 0}])
    datasets.rename_column(ME, id, "amount", "total")
    document, _ = validate(raw([text("a")], input_schema={"properties": {"total": {"type": "number"}}}))
    inputs = inputs_of(datasets.sheet(ME, id)[1], document, None, "a")
    assert inputs == [{"total": 12.3456}, {"total": 1234.5}, {"total": 0}]


def test_a_download_holds_no_formula_and_json_lines_keep_every_value(datasets):
    values = [{"=a": "=1+1", "b": {"n": 1}}, {"=a": None}]
    id = datasets.create(ME, "a", table("\n".join(map(json.dumps, values)).encode(), "t.jsonl")).id
    csv = datasets.export(ME, id, "csv").decode("utf-8-sig")
    assert csv.splitlines() == ['"\'=a","b"', '"\'=1+1","{""n"": 1}"', '"",""']
    assert table(datasets.export(ME, id, "xlsx")).rows == [{"=a": "=1+1", "b": '{"n": 1}'}]
    assert table(datasets.export(ME, id, "jsonl")).rows == values


def test_past_a_limit_nothing_is_added(datasets, monkeypatch):
    id = datasets.create(ME, "a", Sheet(["n"], [{"n": str(n)} for n in range(MAX_ROWS - 1)], [])).id
    with pytest.raises(TooLarge, match="10,000 rows and 30 MB"):
        datasets.append(ME, id, table())
    assert (datasets.get(ME, id).size, datasets.get(ME, id).columns) == (MAX_ROWS - 1, ["n"])
    monkeypatch.setattr("engine.limits.DATASET_BYTES", 20)
    with pytest.raises(TooLarge):
        datasets.create(ME, "b", table())
    assert len(datasets.all(ME)) == 1


def test_a_cell_holds_ones_own_upload_until_the_dataset_is_deleted(services, datasets):
    kim, lee = Principal("kim", "editor"), Principal("lee", "editor")
    mine, theirs = (services.files.upload(who, File("a.txt", who.account)) for who in (kim, lee))
    id = datasets.create(kim, "a").id
    datasets.add_rows(kim, id, [{"input": [mine.as_json(), theirs.as_json()]}])
    assert list(datasets.files(lee, id, [mine.id, theirs.id])) == [mine.id]
    datasets.delete(kim, id)
    assert services._store.files.held_by(id) == {}


def test_a_projects_dataset_is_hidden_from_others_and_keeps_the_project_from_being_removed(services, datasets):
    services.projects.add(ME, "payroll")
    member, other = Principal("kim", "none", (("payroll", "editor"),)), Principal("lee", "editor")
    id = datasets.create(member, "Salaries", table(), project="Payroll").id
    outside = services.flows.create(ME, raw([text("a")])).id
    assert (datasets.all(other), datasets.for_flow(ME, outside), datasets.find(member, "salaries").id) == ([], [], id)
    for look in (datasets.get, datasets.find):
        with pytest.raises(NotFound):
            look(other, id)
    with pytest.raises(Forbidden):
        datasets.create(member, "Outside")
    with pytest.raises(Conflict, match="still has datasets"):
        services.projects.remove(ME, "payroll")

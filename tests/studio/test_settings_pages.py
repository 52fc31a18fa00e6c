"""The addresses of the pages of Settings."""

from types import SimpleNamespace

from engine.connections import connection_types
from studio import settings_pages
from studio.settings_pages import all_pages, find_page, page_of_type


def test_a_page_is_found_by_its_slug_its_heading_or_its_type():
    assert {find_page(name).path for name in ("mcp-servers", "MCP servers", "mcp")} == {"/settings/mcp-servers"}
    assert (all_pages()[0].path, find_page(""), find_page("nothing")) == ("/settings/models", None, None)


def test_a_packages_type_gets_an_address_of_its_own_whatever_its_heading(monkeypatch):
    headings = {"jira": "Projects", "llm": "Models", "tickets": "工单", "people": "HR systems"}
    added = {name: SimpleNamespace(heading=heading, icon="plug") for name, heading in headings.items()}
    monkeypatch.setattr(settings_pages, "connection_types", lambda: connection_types() | added)
    assert [page_of_type(name).slug for name in headings] == ["type_jira", "type_llm", "type_tickets", "hr-systems"]
    assert [find_page(page.slug) for page in all_pages()] == all_pages()

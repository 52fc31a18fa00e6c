"""The pages of Settings: their addresses, and who may open each."""

import re
from dataclasses import dataclass

from engine.connections import connection_types
from engine.services.permissions import Permission

SETTINGS_PATH = "/settings"


@dataclass(frozen=True)
class SettingsPage:
    """One entry of the navigation in Settings."""

    slug: str
    heading: str
    group: str
    icon: str
    permission: Permission
    connection_type: str = ""

    @property
    def path(self) -> str:
        return f"{SETTINGS_PATH}/{self.slug}"


_CONNECTIONS = "Connections"
COLLECTIONS = SettingsPage("collections", "Collections", _CONNECTIONS, "book-open-text", Permission.MANAGE_CONNECTIONS)
PEOPLE = SettingsPage("people", "People", "Team", "user-check", Permission.MANAGE_ACCOUNTS)
PROJECTS = SettingsPage("projects", "Projects", "Team", "layers", Permission.MANAGE_PROJECT)
AUDIT = SettingsPage("audit", "Audit log", "Team", "history", Permission.READ_AUDIT_LOG)
ACCOUNT = SettingsPage("account", "My account", "Personal", "key-round", Permission.USE_OWN_ACCOUNT)
_FIXED = (COLLECTIONS, PEOPLE, PROJECTS, AUDIT, ACCOUNT)


def all_pages() -> list[SettingsPage]:
    """Every page, in the navigation's order. Each type of connection has one, which is named after its heading."""
    pages: list[SettingsPage] = []
    for name, of_type in connection_types().items():
        slug = _slug_of(of_type.heading)
        if not slug or any(slug == other.slug for other in (*pages, *_FIXED)):
            slug = f"type_{name}"  # no heading gives an underscore
        pages.append(
            SettingsPage(slug, of_type.heading, _CONNECTIONS, of_type.icon, Permission.MANAGE_CONNECTIONS, name)
        )
    return [*pages, *_FIXED]


def page_of_type(type_name: str) -> SettingsPage:
    return next(page for page in all_pages() if page.connection_type == type_name)


def find_page(name: str) -> SettingsPage | None:
    """The page that a link means by its slug, its heading, or its type of connection."""
    pages = all_pages()
    by_type = {page.connection_type: page for page in pages if page.connection_type}
    by_slug = {page.slug: page for page in pages}
    return by_slug.get(name) or by_slug.get(_slug_of(name)) or by_type.get(name)


def _slug_of(heading: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", heading.lower()))

"""The frame of Settings: its navigation, and which page an address means."""

from urllib.parse import unquote

import reflex as rx

from engine.services import Principal
from studio.settings_pages import ACCOUNT, SETTINGS_PATH, SettingsPage, all_pages, find_page
from studio.states.shell import NextEvents, principal_of


class SettingsState(rx.State):
    """Lists the pages that the reader may open, and leads other addresses on to those."""

    is_loaded: bool = False
    links: list[dict[str, str]] = []
    heading: str = "Settings"
    missing_path: str = ""  # the address, if it names no page

    @rx.event
    async def load(self) -> NextEvents:
        url, pages = self.router.url, await self._load_links()
        is_index = url.path.rstrip("/") == SETTINGS_PATH
        page = find_page(unquote(url.fragment if is_index else url.path.rstrip("/").rpartition("/")[2]))
        if is_index and page not in pages:
            page = pages[0]
        self.heading, self.missing_path = (page.heading, "") if page else ("Not found", url.path)
        return rx.redirect(page.path, replace=True) if page and page.path != url.path else None

    @rx.event
    async def refresh(self) -> None:
        await self._load_links()

    async def _load_links(self) -> list[SettingsPage]:
        pages = _pages_for(await principal_of(self))
        links = [{"path": page.path, "heading": page.heading, "group": page.group, "icon": page.icon} for page in pages]
        if links != self.links:
            self.links, self.is_loaded = links, True
        return pages


def _pages_for(principal: Principal) -> list[SettingsPage]:
    return [page for page in all_pages() if principal.may(page.permission) and (principal.account or page != ACCOUNT)]

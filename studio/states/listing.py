"""What the long lists share. What each shows is decided by its page's address alone."""

import reflex as rx

from engine.services.history import Filter
from engine.times import reader_zone
from studio.states.shell import query_with

PAGE_SIZE = 50


def filter_from_url(state: rx.State) -> Filter:
    """Raises WaylineError for a period that cannot be read."""
    return Filter.from_query(state.router.url.query_parameters, reader_zone.get())


def url_with(state: rx.State, path: str, **params: str) -> str:
    """That path, with the page's query and these changes to it."""
    return f"{path}?{query_with(state, params)}".removesuffix("?")

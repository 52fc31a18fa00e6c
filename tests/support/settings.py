"""Settings, as a person finds their way in it."""

from playwright.sync_api import expect


def open_settings(page, heading):
    """Go to a page by the side navigation, and return its content."""
    page.get_by_role("navigation", name="Settings").get_by_role("link", name=heading).click()
    section = page.get_by_role("region", name=heading, exact=True)
    expect(section).to_be_visible()
    return section

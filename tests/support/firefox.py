"""The system's own Firefox, which Playwright drives by WebDriver BiDi."""

import os
import shutil
from contextlib import contextmanager

import pytest

from tests.support.web_server import WebServer


@contextmanager
def launch(playwright):
    """It reaches only this machine. Anything else would go to a proxy that passes nothing on."""
    executable = os.environ.get("FIREFOX") or shutil.which("firefox-esr") or shutil.which("firefox")
    if not (executable or os.environ.get("CI")):
        pytest.skip("Firefox is not installed.")
    assert executable, "Firefox is not installed. Install it, or set FIREFOX to its path."
    with WebServer() as dead_end:
        preferences = {
            "network.proxy.type": 1,
            **{f"network.proxy.{scheme}": "127.0.0.1" for scheme in ("http", "ssl")},
            **{f"network.proxy.{scheme}_port": dead_end.server_port for scheme in ("http", "ssl")},
            "network.proxy.allow_bypass": False,
            "network.proxy.failover_direct": False,
            "network.dns.disabled": True,
            "network.trr.mode": 5,  # no DNS over HTTPS
            "network.captive-portal-service.enabled": False,
            "services.settings.server": "data:,#remote-settings-dummy/v1",
            "browser.region.network.url": "",
            "dom.push.connection.enabled": False,
        }
        browser = playwright.firefox.launch(
            channel="moz-firefox",
            executable_path=executable,
            firefox_user_prefs=preferences,
            env={**os.environ, "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"},
        )
        with browser:
            yield browser

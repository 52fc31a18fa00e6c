"""Finds a browser, or gets one. The browser tests are never skipped."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from filelock import FileLock

_SHELL = "chromium-headless-shell"  # Debian's. It opens a page in half the time that all of Chromium takes.
_NAMES = ("chromium", "chromium-browser", "google-chrome")
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
_PACKAGE_MANAGERS = {
    "apt-get": "apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq chromium",
    "dnf": "dnf install -y chromium",
    "pacman": "pacman -S --noconfirm chromium",
}


def launch(playwright, *flags):
    with FileLock(Path(tempfile.gettempdir()) / "wayline-browser.lock"):  # the tests run in two processes
        executable = _find(playwright) or _install(playwright)
    return playwright.chromium.launch(executable_path=executable, args=[*_QUIET, *flags])


def _find(playwright):
    own = playwright.chromium.executable_path
    found = [os.environ.get("CHROMIUM"), shutil.which(_SHELL), Path(own).exists() and own, *map(shutil.which, _NAMES)]
    return next(filter(None, found), None)


def _install(playwright):
    commands = [[sys.executable, "-m", "playwright", "install", "--no-shell", "chromium"]]
    for manager, script in _PACKAGE_MANAGERS.items():
        if shutil.which(manager):
            commands.append([*([] if os.geteuid() == 0 else ["sudo", "-n"]), "sh", "-c", script])
    for command in commands:
        if shutil.which(command[0]):
            subprocess.run(command, check=False)
        if found := _find(playwright):
            return found
    raise RuntimeError("No browser could be installed. Install Chromium, or set CHROMIUM to a browser's path.")

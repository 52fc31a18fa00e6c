"""The built front end. A wheel carries it; a clone builds it on the first start, and again when its source changes."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from engine.errors import WaylineError

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "studio" / "_site"
PAGES = FOLDER / "pages"
_FINGERPRINT_FILE = FOLDER / "built-from.txt"
_SOURCES = ("assets/**/*.*", "studio/app.py", "studio/components/*.py", "studio/pages/*.py", "studio/states/*.py")
_NOTICE = re.compile(r"licen[cs]e(?!_liberation)|notice|copying", re.IGNORECASE)  # the Liberation fonts are left out


def ensure_built() -> None:
    is_clone = (ROOT / "rxconfig.py").exists() and (ROOT / "pyproject.toml").exists()
    if not is_clone or _is_up_to_date():
        return
    from filelock import FileLock

    with FileLock(ROOT / ".site.lock"):
        if not _is_up_to_date():
            print("Building the studio's pages. This takes about a minute, once.", file=sys.stderr, flush=True)
            _build()


def _is_up_to_date() -> bool:
    return _FINGERPRINT_FILE.exists() and _FINGERPRINT_FILE.read_text() == _fingerprint()


def _fingerprint() -> str:
    digest = hashlib.sha256()
    for pattern in (*_SOURCES, "studio/settings_pages.py", "studio/serving/reflex_glue.py"):
        for path in sorted(ROOT.glob(pattern)):
            digest.update(path.name.encode() + path.read_bytes())
    return digest.hexdigest()


def _build() -> None:
    fingerprint = _fingerprint()
    command = [sys.executable, "-m", "reflex", "export", "--frontend-only", "--no-zip", "--no-ssr"]
    environment = {**os.environ, "PYTHONIOENCODING": "utf-8"}
    for copied in ("ui", "styles"):  # Reflex copies only what is newer, and never removes a file
        shutil.rmtree(ROOT / ".web/public" / copied, ignore_errors=True)
    built = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, encoding="utf-8", errors="replace")
    if built.returncode:
        log = (built.stdout + built.stderr)[-4000:]
        raise WaylineError(f"{log}\nThe pages could not be built. That needs the npm registry: check the connection.")
    shutil.rmtree(FOLDER, ignore_errors=True)
    shutil.copytree(ROOT / ".web/build/client", PAGES, ignore=shutil.ignore_patterns("ui", "styles", "404.html"))
    (PAGES / "licenses.txt").write_bytes(_license_notices(ROOT / ".web"))
    shutil.copytree(ROOT / ".web/backend", FOLDER / "web/backend")
    shutil.copy(ROOT / "rxconfig.py", FOLDER)
    _FINGERPRINT_FILE.write_text(fingerprint)


def _license_notices(project: Path) -> bytes:
    """The licences of the npm packages that the pages are made from, and of the fonts and decoders of PDF.js."""
    packages = json.loads((project / "package-lock.json").read_bytes())["packages"]
    folders = [project / path for path, package in packages.items() if path and not package.get("dev")]
    folders += [project / "node_modules/pdfjs-dist" / part for part in ("cmaps", "standard_fonts", "wasm")]
    return b"\n\n".join(
        f"==== {file.relative_to(project / 'node_modules').as_posix()}\n\n".encode() + file.read_bytes()
        for folder in folders
        for file in sorted(folder.glob("*"))
        if _NOTICE.match(file.name) and file.is_file()
    )

"""`wayline worker`, in a process of its own."""

import os
import subprocess
from pathlib import Path

from tests.support.processes import ROOT, WAYLINE, eventually


class WorkerProcess:
    def __init__(self, url, log, *arguments, **environment):
        self._log = Path(log)
        with self._log.open("wb") as file:
            self.process = subprocess.Popen(
                [*WAYLINE, "worker", *map(str, arguments)],
                env={**os.environ, "WAYLINE_DB": url, "WAYLINE_HOME": str(self._log.parent / "home"), **environment},
                cwd=ROOT,
                stderr=file,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def until_ready(self):
        eventually(lambda: "Working on" in self.log or self.process.poll() is not None, seconds=120)
        assert self.process.poll() is None, self.log
        return self

    @property
    def log(self):
        return self._log.read_text()

"""A real PostgreSQL server, in a temporary folder and on a free port."""

import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.support.processes import free_port

PASSWORD = "never-to-be-shown"


def programs():
    """The folder of the server's programs, which Debian keeps off the PATH."""
    on_path = [Path(found).resolve()] if (found := shutil.which("initdb")) else []
    return next((file.parent for file in [*on_path, *Path("/usr/lib/postgresql").glob("*/bin/initdb")]), None)


class Postgres:
    def __init__(self):
        self._programs, self._numbers = programs(), itertools.count()
        assert self._programs, "PostgreSQL is not installed. Install it, and put its initdb on the PATH."
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        self.port = free_port()

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="wayline-postgres-"))
        (self._folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "-U", "wayline", "--pwfile=password", "-A", "md5", "-E", "UTF8", "--no-locale", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        if (self._folder / "data/postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k '' -N 300"
        self._run("pg_ctl", "start", "--wait", "-l", "log", "-o", options)

    def stop(self):
        """As a crash would: it has to recover when it starts again."""
        self._run("pg_ctl", "stop", "--wait", "-m", "immediate")

    @property
    def pid(self):
        return int((self._folder / "data/postmaster.pid").read_text().split()[0])

    def url(self, name):
        return f"postgresql://wayline:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        name = f"runs_{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", "data", *arguments]
        done = subprocess.run(command, cwd=self._folder, user=self._user, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

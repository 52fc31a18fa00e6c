"""Recovers thousands of failed runs in one request, and kills the studio in the middle of it.

    python -m benchmarks.recovery [RUNS]

It checks that each run gets one replacement, and that no finished step is done again. It reports how long the health
route takes meanwhile, against how long it takes in the idle studio.
"""

import statistics
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx

from tests.support.flows import call, raw, text
from tests.support.processes import Studio, eventually

TOOL = """
from engine import tool

@tool
def send(text):
    with open({log!r}, "a") as log:
        log.write(text + "\\n")
    return text
"""


def health_seconds(studio: Studio) -> float:
    began = time.perf_counter()
    studio.api.get("/health").raise_for_status()
    return time.perf_counter() - began


def count(studio: Studio, status: str) -> int:
    return studio.api.get("/overview").json()["total"]["runs"][status]


def replace_all(url: str) -> dict[str, list[object]]:
    with suppress(httpx.TransportError):  # the studio was killed
        return httpx.post(f"{url}/api/runs/replace", json={"all": True}, timeout=None, trust_env=False).json()
    return {}


def main(runs: int, folder: Path) -> None:
    log, tools = folder / "sent.txt", folder / "tools.py"
    tools.write_text(TOOL.format(log=str(log)))
    with Studio(folder / "home", "--tools", str(tools)) as studio, ThreadPoolExecutor(1) as background:
        flow = studio.add(raw([call("send", "send"), text("last", "{{ input.missing.key }}")]))
        rows = "\n".join(["order,n", *(f"order {number},1" for number in range(runs))])
        studio.api.post(f"/flows/{flow}/tables?column=order&concurrency=32", content=rows).raise_for_status()
        eventually(lambda: time.sleep(1) or count(studio, "failed") == runs, 1800)
        studio.api.put(f"/flows/{flow}", json={"version": 1, "flow": raw([call("send", "send"), text("last")])})
        studio.api.put(f"/flows/{flow}/published", json={"version": 2}).raise_for_status()
        idle = statistics.median(health_seconds(studio) for _ in range(200))

        cut_off = background.submit(replace_all, studio.url)
        eventually(lambda: time.sleep(0.2) or count(studio, "completed") >= runs // 10, 1800)
        studio.restart()
        assert cut_off.result() == {}, "The request ended before the kill. Give more runs."
        began, busy, request = time.perf_counter(), [], background.submit(replace_all, studio.url)
        while not request.done():
            busy.append(health_seconds(studio))
            time.sleep(0.02)
        answered = time.perf_counter() - began
        eventually(lambda: time.sleep(0.5) or count(studio, "running") == 0, 1800)

        assert (count(studio, "failed"), count(studio, "completed")) == (runs, runs)
        assert Counter(Counter(log.read_text().splitlines()).values()) == {1: runs}
        median, slow = statistics.median(busy), statistics.quantiles(busy, n=100)[-1]
        print(f"{runs:,} runs have one replacement each, and each sent once.")
        print(f"After the kill, {len(request.result()['done']):,} were replaced in {answered:.1f} s.")
        print(f"All had ended after {time.perf_counter() - began:.1f} s.")
        print(f"Health: {median / idle:.1f} times the idle {idle * 1000:.1f} ms. The slowest 1%: {slow * 1000:.0f} ms.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(int(sys.argv[1]) if sys.argv[1:] else 3000, Path(temporary))

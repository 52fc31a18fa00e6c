"""Ten times the work should cost about ten times as much: a chain of steps, and a map of items, on SQLite."""

import gc
import json
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

from engine import Flow, Map, Template

SIZES = (1_000, 10_000)
ROUNDS = 5


def work(shape: str, size: int) -> tuple[Flow, object, object]:
    """The flow, its input, and the output that it must give."""
    if shape == "chain":
        return Flow.sequence(*(Template(id=f"s{n}", template="{{ input + 1 }}") for n in range(size))), 0, size
    each = Map(id="each", steps=[Template(id="step", template="{{ item + 1 }}")])
    return Flow.sequence(each), list(range(size)), list(range(1, size + 1))


def measure(shape: str, size: int, what: str) -> float:
    """In a fresh process, after a warm-up, so that imports count for neither size. The checks are included."""
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder) / "runs.db"
        small, input, _ = work(shape, 10)
        small.run(input, store=store)
        flow, input, output = work(shape, size)
        gc.collect()
        if what == "MB":
            tracemalloc.start()
        began = time.perf_counter()
        run = flow.run(input, store=store)
        seconds = time.perf_counter() - began
        assert run.output == output
        return tracemalloc.get_traced_memory()[1] / 1e6 if what == "MB" else seconds


def in_fresh_process(*arguments: object) -> float:
    return float(subprocess.check_output([sys.executable, __file__, json.dumps(arguments)]))


def main() -> None:
    print("| shape | measure | 1,000 | 10,000 | ratio |\n|---|---|---|---|---|")
    for shape in ("chain", "map"):
        for what, rounds in (("s", ROUNDS), ("MB", 1)):
            pairs = [[in_fresh_process(shape, size, what) for size in SIZES] for _ in range(rounds)]
            small, large = (sorted(figures)[rounds // 2] for figures in zip(*pairs, strict=True))
            print(f"| {shape} | {what} | {small:.3g} | {large:.3g} | {large / small:.1f} |", flush=True)


if __name__ == "__main__":
    print(measure(*json.loads(sys.argv[1]))) if sys.argv[1:] else main()

"""The approval property, on many random flows. Usage: approvals.py [FLOWS [FORKED_FLOWS]]"""

import asyncio
import sys
import tempfile
from collections import Counter
from pathlib import Path

from engine.store import open_store
from tests.support.approval_property.oracle import Violation
from tests.support.approval_property.trial import Trial


async def main(flows: int = 100_000, forked_flows: int = 2_000) -> int:
    seen: Counter[str] = Counter(violations=0)
    with tempfile.TemporaryDirectory() as folder:
        store = open_store(Path(folder) / "runs.db")
        for seed in range(flows + forked_flows):
            trial = Trial(seed)
            try:
                await (trial.in_memory() if seed < flows else trial.stored_and_forked(store))
            except Violation as violation:
                print(violation, file=sys.stderr)
                seen["violations"] += 1
            seen.update(trial.seen)
    print("| what | count |\n|---|---|")
    for what, count in seen.items():
        print(f"| {what} | {count:,} |")
    return 1 if seen["violations"] else 0


if __name__ == "__main__":
    sys.exit(asyncio.run(main(*map(int, sys.argv[1:]))))

"""How soon the studio is there, how much memory it holds, and how quick the library is to import."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import httpx
import psutil

from engine.examples import FOLDER
from studio.serving.site import ensure_built

ROUNDS = 5
WAYLINE = str(Path(sys.executable).with_name("wayline"))


def time_studio(figures: dict[str, list[float]]) -> None:
    with tempfile.TemporaryDirectory() as home, httpx.Client(timeout=60, trust_env=False) as client:
        command, began = [WAYLINE, "--no-browser", "--port", "0"], time.perf_counter()
        with subprocess.Popen(
            command, env={**os.environ, "WAYLINE_HOME": home, "WAYLINE_MODEL": "openai/unused"}, stdout=subprocess.PIPE
        ) as studio:
            assert studio.stdout
            address = next(word for word in studio.stdout.readline().decode().split() if word.startswith("http"))
            for name, path in (("First page served (s)", "/"), ("API and pages' back end ready (s)", "/api/health")):
                client.get(address + path).raise_for_status()
                figures[name].append(time.perf_counter() - began)
            figures["Idle memory, LiteLLM loaded (MB)"].append(idle_memory(psutil.Process(studio.pid)))
            studio.terminate()


def idle_memory(process: psutil.Process) -> float:
    time.sleep(3)  # by now LiteLLM is loading
    while process.cpu_percent(interval=1) > 5:
        pass
    if not any("tiktoken" in mapped.path or "litellm" in mapped.path for mapped in process.memory_maps()):
        raise RuntimeError("LiteLLM was not loaded.")
    return process.memory_info().rss / 1e6


def time_python(code: str) -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", code], check=True)
    return time.perf_counter() - began


def main() -> None:
    ensure_built()
    figures: dict[str, list[float]] = defaultdict(list)
    for _ in range(ROUNDS):
        time_studio(figures)
        figures["`from engine import Flow`, Python's start included (s)"].append(time_python("from engine import Flow"))
        figures["`from pydantic import BaseModel`, likewise (s)"].append(time_python("from pydantic import BaseModel"))
    figures["The triage example (KB)"].append((FOLDER / "triage.json").stat().st_size / 1000)
    print("| measure | median | highest |\n|---|---|---|")
    for name, values in figures.items():
        print(f"| {name} | {statistics.median(values):.3g} | {max(values):.3g} |")


if __name__ == "__main__":
    main()

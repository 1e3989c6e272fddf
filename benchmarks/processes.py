"""Runs a measurement in a process of its own, for its time and peak memory."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
Figures = dict[str, float]
Row = tuple[str, str, Figures, float | None]  # the job, its key figure, all figures, the yardstick


def measure(*command: Any, **environment: str) -> Figures:
    """The process's own figures, if its last line is JSON, with those seen from outside."""
    began = time.perf_counter()
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(
            list(map(str, command)),
            stdout=subprocess.PIPE,
            stderr=errors,
            env=os.environ | {"PYTHONPATH": str(ROOT)} | environment,
        )
        assert process.stdout
        first = process.stdout.readline()
        first_line = time.perf_counter() - began
        last = [first, *process.stdout][-1]
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            errors.seek(0)
            raise SystemExit(f"{command} failed:\n{errors.read().decode()[-2000:]}")
    seconds = time.perf_counter() - began
    figures = {"seconds": seconds, "first_line": first_line, "gb": usage.ru_maxrss / 2**20}
    with contextlib.suppress(ValueError, TypeError):
        figures |= json.loads(last)
    return figures


def job(name: str, environment: dict[str, str] | None = None, /, **arguments: Any) -> Figures:
    command = (sys.executable, "-m", "benchmarks.jobs", name, json.dumps(arguments))
    return measure(*command, **environment or {})


def script(name: str, *arguments: Any) -> Figures:
    return measure(sys.executable, ROOT / f"{name}.py", *arguments)


def last_rows(run: Path) -> dict[str, Figures]:
    """The last log row of each of a run's stages."""
    lines = (run / "metrics.jsonl").read_text("utf-8").splitlines()
    return {row["stage"]: row for row in map(json.loads, lines)}

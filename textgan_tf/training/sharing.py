"""Finished stages, kept by fingerprint so that runs can share their pre-training."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from textgan_tf.runs.folder import RunFolder
from textgan_tf.runs.weights import Variables, restore, snapshot
from textgan_tf.training.logger import Journal
from textgan_tf.training.stage_run import Position


class SharedStages:
    def __init__(self, path: Path | None) -> None:
        self.folder = RunFolder(path) if path else None

    def put(self, key: str, changed: Variables, position: Position, journal: Journal) -> None:
        if self.folder and journal.writable:
            rows = map(json.loads, journal.metrics.read_text(encoding="utf-8").splitlines())
            own_rows = [row for row in rows if row["stage"] == position.stage]
            state = {"position": asdict(position), "rows": own_rows}
            self.folder.path.mkdir(parents=True, exist_ok=True)
            self.folder.save(f"{key}.npz", snapshot(changed), state)

    def fetch(self, key: str, variables: Variables, journal: Journal) -> dict[str, Any] | None:
        """Put the stage's weights and log rows in place, and return where it ended."""
        if not self.folder or not self.folder.has(f"{key}.npz"):
            return None
        arrays, state = self.folder.arrays(f"{key}.npz"), self.folder.state(f"{key}.npz")
        restore({name: variables[name] for name in arrays if name in variables}, arrays)
        for row in state["rows"]:
            journal.row(row.pop("stage"), row.pop("step"), row)
        return dict(state["position"])

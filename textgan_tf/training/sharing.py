"""Finished stages, kept by fingerprint so that runs can share their pre-training."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from textgan_tf.runs.folder import RunFolder
from textgan_tf.runs.weights import Variables, restore, snapshot
from textgan_tf.training.logger import Logger
from textgan_tf.training.stage_run import TrainingState


class SharedStages:
    def __init__(self, path: Path | None) -> None:
        self.folder = RunFolder(path) if path else None

    def put(self, key: str, changed: Variables, state: TrainingState, logger: Logger) -> None:
        if self.folder and logger.writable:
            rows = map(json.loads, logger.metrics.read_text(encoding="utf-8").splitlines())
            own_rows = [row for row in rows if row["stage"] == state.stage]
            saved = {"state": asdict(state), "rows": own_rows}
            self.folder.path.mkdir(parents=True, exist_ok=True)
            self.folder.save(f"{key}.npz", snapshot(changed), saved)

    def fetch(self, key: str, variables: Variables, logger: Logger) -> dict[str, Any] | None:
        """Put the stage's weights and log rows in place, and return where it ended."""
        if not self.folder or not self.folder.has(f"{key}.npz"):
            return None
        arrays, saved = self.folder.arrays(f"{key}.npz"), self.folder.state(f"{key}.npz")
        restore({name: variables[name] for name in arrays if name in variables}, arrays)
        for row in saved["rows"]:
            logger.row(row.pop("stage"), row.pop("step"), row)
        return dict(saved["state"])

"""`metrics.jsonl` and TensorBoard events, written without TensorFlow."""

import contextlib
import json
import os
import time
from collections.abc import Mapping
from typing import Any

from textgan_tf.runs.folder import EVENTS, METRICS, RunFolder


class Journal:
    def __init__(self, folder: RunFolder) -> None:
        self.writable, self.metrics = folder.writable, folder.path / METRICS
        self.events = folder.path / f"{EVENTS}.{int(time.time())}.{os.getpid()}"
        self._event(file_version="brain.Event:2")

    @property
    def size(self) -> int:
        return self.metrics.stat().st_size if self.metrics.exists() else 0

    def rewind(self, size: int) -> None:
        """Drop the rows after a checkpoint, which are about to be written again."""
        if self.writable and self.size > size:
            os.truncate(self.metrics, size)

    def row(self, stage: str, step: int, values: Mapping[str, float]) -> None:
        if self.writable:
            with self.metrics.open("a", encoding="utf-8") as file:
                file.write(json.dumps({"stage": stage, "step": step, **values}) + "\n")
        self.scalars(stage, step, values)

    def scalars(self, stage: str, step: int, values: Mapping[str, float]) -> None:
        scalars = [{"tag": f"{stage}/{name}", "simple_value": v} for name, v in values.items()]
        self._event(step=step, summary={"value": scalars})

    def text(self, tag: str, step: int, lines: list[str]) -> None:
        block = "".join(f"    {line}\n" for line in lines)  # indented, Markdown leaves it alone
        value = {
            "tag": tag,
            "tensor": {"dtype": "DT_STRING", "string_val": [block.encode()]},
            "metadata": {"plugin_data": {"plugin_name": "text"}},
        }
        self._event(step=step, summary={"value": [value]})

    def _event(self, **fields: Any) -> None:
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.summary.writer.record_writer import RecordWriter

        if self.writable:
            with contextlib.closing(RecordWriter(self.events.open("ab"))) as writer:
                writer.write(Event(wall_time=time.time(), **fields).SerializeToString())

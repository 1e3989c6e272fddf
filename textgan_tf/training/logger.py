"""`metrics.jsonl`, and TensorBoard's events, written without TensorFlow."""

import contextlib
import io
import json
import os
import struct
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData
from tensorboard.summary.writer.record_writer import RecordWriter

from textgan_tf.runs.folder import EVENTS, METRICS, PROJECTOR, RunFolder
from textgan_tf.storage import write_text

VALUES_PER_HISTOGRAM = 20_000


class Logger:
    def __init__(self, folder: RunFolder) -> None:
        self.folder, self.writable, self.metrics = folder, folder.writable, folder.path / METRICS
        self.events = folder.path / f"{EVENTS}.{int(time.time())}.{os.getpid()}"

    @property
    def size(self) -> int:
        return self.metrics.stat().st_size if self.metrics.exists() else 0

    def rewind(self, size: int, stages: Sequence[str], step: int) -> None:
        """Drop what was logged after `step` of the first of `stages`, which is about to repeat."""
        if not self.writable:
            return
        if self.size > size:
            os.truncate(self.metrics, size)
        for path in self.folder.path.glob(f"{EVENTS}.*"):
            kept = 0
            for end, event in _events(path.read_bytes()):
                stage = event.summary.value[0].tag.partition("/")[0] if event.summary.value else ""
                if stage in stages and (stage != stages[0] or event.step > step or not step):
                    break
                kept = end
            os.truncate(path, kept)

    def row(self, stage: str, step: int, values: Mapping[str, float]) -> None:
        if self.writable:
            with self.metrics.open("a", encoding="utf-8") as file:
                file.write(json.dumps({"stage": stage, "step": step, **values}) + "\n")
        self.scalars(stage, step, values)

    def scalars(self, stage: str, step: int, values: Mapping[str, float]) -> None:
        self._write(step, [{"tag": f"{stage}/{k}", "simple_value": v} for k, v in values.items()])

    def text(self, tag: str, step: int, lines: list[str]) -> None:
        block = "".join(f"    {line}\n" for line in lines)  # indented, Markdown leaves it alone
        tensor = {"dtype": "DT_STRING", "string_val": [block.encode()]}
        metadata = {"plugin_data": {"plugin_name": "text"}}
        self._write(step, [{"tag": tag, "tensor": tensor, "metadata": metadata}])

    def histograms(self, stage: str, step: int, weights: Mapping[str, np.ndarray]) -> None:
        summaries = []
        for key, array in weights.items():
            values = array.ravel()[:: array.size // VALUES_PER_HISTOGRAM | 1].astype(float)
            if len(values := values[np.isfinite(values)]):
                counts, edges = np.histogram(values, 30)
                histogram = {"min": values.min(), "max": values.max(), "num": len(values)}
                histogram |= {"bucket_limit": edges[1:], "bucket": counts}
                summaries.append({"tag": f"{stage}/weights/{key}", "histo": histogram})
        self._write(step, summaries)

    def hyperparameters(self, settings: Mapping[str, Any]) -> None:
        kinds = {
            bool: "bool_value",
            str: "string_value",
            int: "number_value",
            float: "number_value",
        }
        values = {name: {kinds[type(v)]: v} for name, v in settings.items() if type(v) in kinds}
        content = HParamsPluginData(session_start_info={"hparams": values}).SerializeToString()
        metadata = {"plugin_data": {"plugin_name": "hparams", "content": content}}
        tag, nothing = "_hparams_/session_start_info", {"dtype": "DT_FLOAT", "float_val": [0]}
        self._write(0, [{"tag": tag, "tensor": nothing, "metadata": metadata}])
        self.text("config", 0, json.dumps(settings, indent=2).splitlines())

    def embeddings(self, words: list[str], vectors: np.ndarray) -> None:
        """For TensorBoard's projector."""
        if self.writable and words:
            config, vectors_file, words_file = PROJECTOR
            np.savetxt(table := io.StringIO(), vectors, "%.3f", "\t")
            write_text(self.folder.path / vectors_file, table.getvalue())
            write_text(self.folder.path / words_file, "".join(f"{word}\n" for word in words))
            paths = f'tensor_path: "{vectors_file}" metadata_path: "{words_file}"'
            write_text(
                self.folder.path / config, f'embeddings {{ tensor_name: "words" {paths} }}\n'
            )

    def _write(self, step: int, summaries: list[dict[str, Any]]) -> None:
        if self.writable and summaries:
            with contextlib.closing(RecordWriter(file := self.events.open("ab"))) as writer:
                if not file.tell():
                    writer.write(
                        Event(
                            wall_time=time.time(), file_version="brain.Event:2"
                        ).SerializeToString()
                    )
                event = Event(wall_time=time.time(), step=step, summary={"value": summaries})
                writer.write(event.SerializeToString())


def _events(data: bytes) -> Iterator[tuple[int, Any]]:
    """Each whole event, and where it ends. A record is a length, a checksum, data, a checksum."""
    start = 0
    while start + 12 <= len(data):
        end = start + 16 + struct.unpack_from("<Q", data, start)[0]
        if end > len(data):
            return
        yield end, Event.FromString(data[start + 12 : end - 4])
        start = end

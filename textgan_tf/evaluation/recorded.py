"""The text that a run was trained on, read again for scoring."""

from pathlib import Path

from textgan_tf.data.examples import Examples
from textgan_tf.data.io.read import SourceReader
from textgan_tf.data.sources import Sources
from textgan_tf.data.splits import read_split, read_splits
from textgan_tf.errors import UserError
from textgan_tf.runs.record import Record


class RecordedText:
    """Reads each run's splits if they are still where they were and as they were, and only once."""

    def __init__(self) -> None:
        self._by_digest: dict[str, Examples] = {}

    def split(self, record: Record, name: str) -> Examples:
        """ "train", "valid" or "test". The error says only what is wrong with it."""
        if record.digests[name] not in self._by_digest:
            try:
                self._by_digest |= {part.digest: part for part in _read(record, name)}
            except UserError as error:
                raise UserError(str(error).partition(";")[0]) from error
        if record.digests[name] not in self._by_digest:
            raise UserError("it has changed")
        return self._by_digest[record.digests[name]]

    def split_if_there(self, record: Record, name: str) -> Examples | None:
        try:
            return self.split(record, name)
        except UserError:
            return None


def _read(record: Record, name: str) -> list[Examples]:
    reader = SourceReader(record.config)
    if not record.sources.get(name):
        sources = Sources().or_recorded(record.sources)
        return list(read_splits(sources, record.config, reader).values())
    named = Sources([Path(path or "") for path in record.sources["data"]])  # for file labels
    sources = named.or_recorded(record.sources, (name, f"target_{name}"))
    return [read_split(sources, name, record.config, reader)]

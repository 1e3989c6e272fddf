"""Where a run's text comes from."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from textgan_tf.config import Config, flag
from textgan_tf.data import oracle
from textgan_tf.data.io.files import Pipe
from textgan_tf.data.io.inputs import Source, as_sources
from textgan_tf.errors import UserError


@dataclass(frozen=True)
class Sources:
    """Each field lists paths, or lists of sentences. With no `data`, the built-in corpus."""

    data: list[Source] = field(default_factory=list)
    valid: list[Source] = field(default_factory=list)
    test: list[Source] = field(default_factory=list)
    # For pairs: the answers to each of those.
    target_data: list[Source] = field(default_factory=list)
    target_valid: list[Source] = field(default_factory=list)
    target_test: list[Source] = field(default_factory=list)

    def are_pairs(self, config: Config) -> bool:
        targets = self.target_data or self.target_valid or self.target_test
        return bool(targets or getattr(config, "target_column", None))

    @classmethod
    def taken_from(cls, arguments: dict[str, Any]) -> "Sources":
        """Remove the data arguments from `arguments`."""
        given = {name: as_sources(arguments.pop(name, None), name) for name in SOURCE_NAMES}
        if is_oracle(given["data"]):  # it has held-out text of its own
            given |= {name: given[name] or [oracle.OracleText(name)] for name in ("valid", "test")}
        return cls(**given)

    def to_json(self) -> dict[str, list[str | None]]:
        """Absolute paths. What cannot be read again, such as a pipe, stands as null."""

        def described(source: Source) -> str | None:
            if isinstance(source, oracle.OracleText):
                return oracle.NAME
            return str(source.absolute()) if isinstance(source, Path) else None

        return {name: list(map(described, getattr(self, name))) for name in SOURCE_NAMES}

    def or_recorded(
        self, recorded: dict[str, list[str | None]], names: Sequence[str] = ()
    ) -> "Sources":
        """Fill what was not given from a run folder's record: `names`, or else everything."""
        filled = {}
        for name in names or SOURCE_NAMES:
            if not getattr(self, name):
                paths = recorded.get(name, [])
                if any(path is None or Pipe.is_at(Path(path)) for path in paths):
                    raise UserError(
                        f"this run's {name} came from a pipe or Python; give {flag(name)} again"
                    )
                filled[name] = [
                    oracle.OracleText(name) if path == oracle.NAME else Path(path)
                    for path in paths
                    if path
                ]
        return dataclasses.replace(self, **filled)  # type: ignore[arg-type]


def is_oracle(sources: Sequence[Source]) -> bool:
    return len(sources) == 1 and isinstance(sources[0], oracle.OracleText)


SOURCE_NAMES = [source.name for source in dataclasses.fields(Sources)]

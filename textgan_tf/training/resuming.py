"""Which settings a resumed run may change."""

import math
import shutil
from dataclasses import replace
from typing import Any

from textgan_tf.config import Config, flag, registry
from textgan_tf.errors import UserError
from textgan_tf.runs.folder import DIVERGED, EVENTS, METRICS, WEIGHTS, RunFolder
from textgan_tf.runs.record import Record


def config_to_resume(
    folder: RunFolder, record: Record, identity: dict[str, str | None], settings: dict[str, Any]
) -> tuple[Config, int | None]:
    """The config to go on with, and the last step, if that was raised.

    Settings stay as they were, except that a run whose loss was not finite needs a lower rate.
    """
    record.config.check_names(settings, record.model)
    config = replace(record.config, **settings)
    last_step = config.steps if config.steps != record.config.steps else None
    config = replace(config, steps=record.config.steps)
    before: dict[str, Any] = {"model": record.model, "preset": record.preset}
    after: dict[str, Any] = {name: value for name, value in identity.items() if value}
    before |= record.config.part(type(config))
    after |= config.part(type(config))
    changed = [name for name, value in after.items() if value != before[name]]
    if folder.has(DIVERGED):
        lowered = [
            name
            for name in changed
            if name.endswith("_rate") and after[name] < (before[name] or math.inf)
        ]
        if not changed:
            raise UserError((folder.path / DIVERGED).read_text("utf-8", "replace")[:500])
        changed = [name for name in changed if name not in lowered]
    if changes := [f"{flag(name)} was {before[name]}, not {after[name]}" for name in changed]:
        raise UserError(f"cannot resume with other settings: {'; '.join(changes)}")
    return config, last_step


def restart_stage(folder: RunFolder, record: Record, config: Config) -> None:
    """Give the run the lower rates of `config`, and keep only its finished stages."""
    state = folder.state(WEIGHTS) if folder.has(WEIGHTS) else {"stages": {}}
    stages = registry.find(record.model).stages
    for old, new in zip(stages(record.config), stages(config), strict=True):
        if old.name in state["stages"] and old.learning_rate != new.learning_rate:
            raise UserError(f"that rate is also the finished {old.name} stage's; train a new run")
    if not folder.writable:
        raise UserError("lower the rate in one process first, then resume in several")
    fresh = folder.replacement()
    fresh.create(replace(record, config=config), folder.hashes())
    if folder.has(WEIGHTS):
        fresh.save(WEIGHTS, folder.arrays(WEIGHTS), state)
    for log in (*folder.path.glob(METRICS), *folder.path.glob(f"{EVENTS}.*")):
        shutil.copy(log, fresh.path)
    folder.take_replacement()

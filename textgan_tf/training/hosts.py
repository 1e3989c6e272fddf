"""Training on several devices and hosts."""

from dataclasses import asdict, dataclass

from textgan_tf import backend
from textgan_tf.config import Config, flag
from textgan_tf.errors import UserError
from textgan_tf.inference.arguments import as_count
from textgan_tf.settings import TuningConfig


@dataclass(frozen=True)
class Hosts:
    coordinator: str | None = None
    processes: int = 1
    process_id: int = 0

    def __post_init__(self) -> None:
        if as_count("process_id", self.process_id) >= as_count("processes", self.processes, 1):
            raise UserError("--process-id must be at least 0 and below --processes")
        if (self.processes > 1) != bool(self.coordinator):
            raise UserError("--coordinator HOST:PORT and --processes above 1 go together")

    def join(self, config: Config) -> tuple[int, int]:
        """Start the backend. Returns this process's number, and how many there are."""
        alone = isinstance(config, TuningConfig)
        if alone and self.processes > 1:
            raise UserError("fine-tuning calls Python in every step, so it runs on one device")
        backend.start(config.backend)
        devices = backend.distribute(self.coordinator, self.processes, self.process_id, alone)
        for name, size in asdict(config).items():
            if name.endswith("batch_size") and size % devices:
                raise UserError(f"{flag(name)} {size} must be a multiple of the {devices} devices")
        return self.process_id, self.processes

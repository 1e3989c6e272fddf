"""The errors that the command line shows as one line, without a traceback."""


class TextGANError(Exception):
    """A failure whose message names the cause and the fix."""

    exit_status = 1


class UserError(TextGANError, ValueError):
    """A mistake in the flags, the data or the run folder."""

    exit_status = 2


class Interrupted(TextGANError):
    """A signal stopped training, after a checkpoint was saved."""

    def __init__(self, message: str, signal_number: int) -> None:
        super().__init__(message)
        self.exit_status = 128 + signal_number


class RanDry(TextGANError):
    """The model no longer writes sentences that pass the filters."""

"""What training and scoring say on stderr. A reader that has gone away stops nothing."""

import contextlib
import io
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TextIO


def discard(stream: TextIO) -> None:
    """Send what is still written to `stream` nowhere, as after `| head`."""
    with contextlib.suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class _Stderr(io.TextIOBase):
    def write(self, text: str) -> int:
        try:
            sys.stderr.write(text)
            sys.stderr.flush()
        except OSError:
            discard(sys.stderr)
        return len(text)

    def isatty(self) -> bool:
        return sys.stderr.isatty()


def say(message: str) -> None:
    if _live:
        _live[-1].console.out(message, highlight=False)  # above the bar
    else:
        _Stderr().write(message + "\n")


def listed(names: Sequence[str], most: int) -> str:
    """The first `most`, and how many more there are."""
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


_live: list[Any] = []


@contextlib.contextmanager
def progress_bar(name: str, done: int, total: int) -> Iterator[Callable[[int], str]]:
    """Yields a function that moves the bar to a step, and says how much time is left."""
    from rich import progress
    from rich.console import Console

    remaining = progress.TimeRemainingColumn(elapsed_when_finished=True)
    columns = ("{task.description}", progress.BarColumn(), progress.MofNCompleteColumn(), remaining)
    console = Console(file=_Stderr())  # type: ignore[arg-type]
    with progress.Progress(
        *columns,
        console=console,
        refresh_per_second=2,
        redirect_stdout=False,
        redirect_stderr=False,
    ) as bar:
        task = bar.add_task(name, total=total, completed=done)

        def move(step: int) -> str:
            bar.update(task, completed=step)
            seconds = bar.tasks[0].time_remaining
            return f", {seconds // 60:.0f}:{seconds % 60:02.0f} left" if seconds else ""

        _live.append(bar)
        try:
            yield move
        finally:
            _live.remove(bar)

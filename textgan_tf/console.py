"""What training and scoring say on stderr."""

import contextlib
import sys
from collections.abc import Callable, Iterator


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextlib.contextmanager
def progress_bar(name: str, done: int, total: int) -> Iterator[Callable[[int], str]]:
    """Yields a function that moves the bar to a step, and says how much time is left."""
    from rich import progress
    from rich.console import Console

    remaining = progress.TimeRemainingColumn(elapsed_when_finished=True)
    columns = ("{task.description}", progress.BarColumn(), progress.MofNCompleteColumn(), remaining)
    with progress.Progress(
        *columns, console=Console(stderr=True), refresh_per_second=2, redirect_stdout=False
    ) as bar:
        task = bar.add_task(name, total=total, completed=done)

        def move(step: int) -> str:
            bar.update(task, completed=step)
            seconds = bar.tasks[0].time_remaining
            return f", {seconds // 60:.0f}:{seconds % 60:02.0f} left" if seconds else ""

        yield move

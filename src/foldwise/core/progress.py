"""Where a step says what it is doing: a terminal, a log or a notebook."""

import sys
import time
from dataclasses import dataclass

_SECONDS_BETWEEN_LINES = 5


@dataclass(frozen=True)
class Console:
    is_silent: bool = False
    always_draws_bars: bool = False  # a notebook is no terminal, but it can show them

    def say(self, line: str) -> None:
        if not self.is_silent:
            print(line, flush=True)

    def progress(self, title: str) -> Progress:
        return Progress(title, self)


SILENT = Console(is_silent=True)


class Progress:
    """A bar with the time left on a terminal, and plain lines in a log."""

    def __init__(self, title: str, console: Console = Console()) -> None:
        self._title, self._console = title, console
        self._started = self._printed = time.monotonic()
        self._bar = None
        if not console.is_silent and (console.always_draws_bars or sys.stderr.isatty()):
            from tqdm.auto import tqdm

            class Bar(tqdm):
                monitor_interval = 0  # or it would leave a thread behind

            layout = "{desc} {percentage:3.0f}% |{bar}| {remaining} left{postfix}"
            self._bar = Bar(total=1, desc=title, bar_format=layout, leave=False, smoothing=0)

    def update(self, share: float, note: str) -> None:
        now = time.monotonic()
        if self._bar is not None:
            self._bar.n = share
            self._bar.set_postfix_str(note)
        elif 0.03 < share < 1 and now - self._printed >= _SECONDS_BETWEEN_LINES:
            left = (now - self._started) * (1 - share) / share
            self._console.say(f"{self._title}: {share:.0%}, {note}, about {left:.0f} s left")
            self._printed = now

    def close(self) -> float:
        """The seconds that it took."""
        if self._bar is not None:
            self._bar.close()
        return time.monotonic() - self._started

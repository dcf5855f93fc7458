"""A bar with the time left on a terminal, and plain lines elsewhere."""

import sys
import time

_SECONDS_BETWEEN_LINES = 5


class Progress:
    def __init__(self, title: str) -> None:
        self._title = title
        self._started = self._printed = time.monotonic()
        self._bar = None
        if sys.stderr.isatty():
            from tqdm import tqdm

            layout = "{desc} {percentage:3.0f}% |{bar}| {remaining} left{postfix}"
            self._bar = tqdm(total=1, desc=title, bar_format=layout, leave=False, smoothing=0)

    def update(self, share: float, note: str) -> None:
        now = time.monotonic()
        if self._bar is not None:
            self._bar.n = share
            self._bar.set_postfix_str(note)
        elif share and now - self._printed >= _SECONDS_BETWEEN_LINES:
            left = (now - self._started) * (1 - share) / share
            print(f"{self._title}: {share:.0%}, {note}, about {left:.0f} s left", flush=True)
            self._printed = now

    def close(self) -> float:
        """The seconds that it took."""
        if self._bar is not None:
            self._bar.close()
        return time.monotonic() - self._started


class Console:
    """Where a step says what it is doing. This one is a terminal or a log."""

    def say(self, line: str) -> None:
        print(line)

    def progress(self, title: str) -> Progress:
        return Progress(title)

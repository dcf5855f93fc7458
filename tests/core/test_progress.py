import sys
import time

from foldwise.core.progress import Progress


def test_a_log_gets_few_plain_lines_with_the_time_left(capsys, monkeypatch):
    now = [0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    progress = Progress("booster")
    for now[0] in range(1, 13):
        progress.update(now[0] / 20, f"trial {now[0]}")
    assert progress.close() == 12
    assert capsys.readouterr().out.splitlines() == [
        "booster: 25%, trial 5, about 15 s left",
        "booster: 50%, trial 10, about 10 s left",
    ]


def test_a_terminal_gets_a_bar(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    progress = Progress("booster")
    progress.update(0.5, "trial 3")
    progress.close()
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "\rbooster  50% |" in printed.err and " left, trial 3" in printed.err

"""Which commit the project is at, and what has changed since."""

import subprocess
from dataclasses import dataclass

# A run rewrites these itself, so a change in them says nothing about its inputs.
_OUTPUTS = ("dvc.lock", "reports", "models", "data/interim", "data/processed")


@dataclass(frozen=True)
class GitState:
    commit: str
    uncommitted: tuple[str, ...]  # the tracked files that differ from the commit


def git_state() -> GitState | None:
    """None outside a git repository, or before its first commit."""
    if not (commit := _git("rev-parse", "--verify", "--quiet", "HEAD").strip()):
        return None
    return GitState(commit, changed_files("HEAD"))


def changed_files(*commits: str) -> tuple[str, ...]:
    """Between two commits, or between one and the working tree."""
    inputs = [f":!{path}" for path in _OUTPUTS]
    names = _git("diff", "--name-only", "--relative", "-z", *commits, "--", *inputs)
    return tuple(filter(None, names.split("\0")))


def _git(*words: str) -> str:
    try:
        return subprocess.run(["git", *words], capture_output=True, encoding="utf-8", errors="replace").stdout
    except FileNotFoundError:  # DVC works without git installed
        return ""

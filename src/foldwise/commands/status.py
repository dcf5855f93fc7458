"""How a command ends: with an exit status and, if it failed, a few lines that say why."""

import sys
from collections.abc import Callable

from foldwise.core.errors import FoldwiseError


def exit_status(command: Callable[[], int | None]) -> int:
    try:
        return command() or 0
    except (FoldwiseError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except MemoryError:
        print(
            "Error: out of memory. Lower compute.cores or search.effort, or use fewer rows.", file=sys.stderr
        )
        return 1
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130

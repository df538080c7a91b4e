"""A progress bar that leaves nothing behind, in a terminal or in a notebook."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


class _NotebookLine:
    """One line of a cell's output that is rewritten in place. Text sent to stderr would be stored."""

    handle: Any = None

    def write(self, text: str) -> None:
        from IPython.display import display

        self.handle = self.handle or display({}, raw=True, display_id=True)
        self.handle.update({"text/plain": text.strip()} if text.strip() else {}, raw=True)


def progress_bar(label: str, **settings: Any) -> tqdm:
    """A bar that appears once the work has taken a second. A log file or a pipe gets none."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if hasattr(shell, "kernel"):
        # In a notebook every bar has a line of its own, so a nested one must not try to move the cursor.
        settings.update(file=_NotebookLine(), position=0, ascii=False)
    else:
        settings.update(disable=None)  # tqdm then draws only if standard error is a terminal
    return tqdm(desc=label, leave=False, delay=1, mininterval=0.5, **settings)


def progress[T](items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """Iterate over `items`, with a bar."""
    return progress_bar(label, iterable=items, total=total)

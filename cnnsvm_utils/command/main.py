"""Run a command, and turn whatever goes wrong into one line on standard error."""

import gc
import io
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from ..support.errors import is_out_of_memory
from .arguments import parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Each command is the function `run` in the file of its name, which is imported only if it is used."""
    options = vars(parser().parse_args(arguments))
    gc.set_threshold(200_000)  # at the usual threshold, a quarter of torch's import is garbage collection
    if isinstance(sys.stdout, io.TextIOWrapper):  # a class's name may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: _say(message)
            import_module(f".{options.pop('command')}", __package__).run(**options)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        sys.stdout = None
    except KeyboardInterrupt:
        _say("interrupted.")
        return 130
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not is_out_of_memory(error):
            raise
        explained = error.__cause__ is not None  # by the training loop, which knows the batch's size
        _say(error if explained else "ran out of memory. Use fewer or smaller images, or a smaller model.")
        return 1
    except (ValueError, OSError, FloatingPointError) as error:
        _say(error)
        return 1
    return 0


def _say(message: object) -> None:
    print("cnnsvm:", " ".join(str(message).splitlines()), file=sys.stderr)

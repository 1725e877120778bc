"""The `perpend` command: its subcommands, and how it ends."""

import errno
import gc
import io
import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from perpend.errors import InputError, MissingExtraError

BAD_INPUT = 2
INTERRUPTED = 130

app = App(
    name="perpend",
    help="Least squares that shows its work.",
    default_parameter=Parameter(
        negative_iterable=(), show_default=lambda value: None if value in (None, ()) else value
    ),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
for _name, _help in {
    "fit": "Fit a regression, with its diagnostics.",
    "adjust": "Adjust a survey network, and look for blunders.",
    "embed": "Map rows or dissimilarities so that distances are kept.",
    "fill": "Fill the gaps of a table from the nearest rows.",
    "explore": "Open an interactive page on the geometry of least squares.",
}.items():
    app.command(f"perpend.cli.{_name}:{_name}", name=_name, help=_help)


def run(arguments: Sequence[str]) -> int:
    """Run one command line and return its exit status."""
    try:
        app(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except CycloptsError as error:
        command = " ".join(["perpend", *(error.command_chain or ())])
        return _refuse(f"{' '.join(str(error).split())} See {command} --help.")
    except (InputError, MissingExtraError) as error:
        return _refuse(str(error))
    except MemoryError:
        return _refuse("There is not enough memory for this. Try fewer rows or columns.")
    except KeyboardInterrupt:
        return INTERRUPTED
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.ENOSPC):
            raise
        # Python flushes standard output again on exit, which would complain a second time.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno == errno.ENOSPC:
            return _refuse(f"The output cannot be written: {error.strerror}.")
    return 0


def _refuse(message: str) -> int:
    from perpend.output.text import printable

    print(f"perpend: {printable(message)}", file=sys.stderr)
    return BAD_INPUT


def main() -> None:
    """Run the process's own command line."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The terminal may lack a letter.
    # The libraries make over 150,000 objects that live to the end. Searching them for garbage,
    # as they load and again on exit, would be a large share of a small job.
    gc.set_threshold(200_000)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)

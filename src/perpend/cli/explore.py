"""`perpend explore`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter


def explore(
    *,
    output: Annotated[Path, Parameter(alias="-o")] = Path("perpend-explorer.html"),
    open: bool = True,
) -> None:
    """Write an interactive page on the geometry of least squares, and open it. It works offline.

    Args:
        output: Where the page goes.
        open: Show the page in the default browser.
    """
    import webbrowser

    from perpend.api.explorer import record_scenes
    from perpend.errors import check_choice
    from perpend.output.atomic import check_writable, replacing
    from perpend.output.explorer import explorer_page
    from perpend.output.text import printable

    check_choice("The page's suffix", output.suffix.lower(), (".html", ".htm"))
    check_writable(output, inputs=())
    page = explorer_page(record_scenes())
    with replacing(output) as stream:
        stream.write(page.encode())
    print(f"The explorer is in {printable(str(output))}")
    if open:
        webbrowser.open(output.expanduser().resolve().as_uri())

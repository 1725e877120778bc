"""A summary as a file."""

from pathlib import Path

from perpend.errors import check_choice
from perpend.output.json import as_json
from perpend.summary import Summary


def write_summary(summary: Summary, path: Path, table: str | None) -> None:
    """Write all of `summary` as JSON, or one of its tables as CSV."""
    check_choice("The output's suffix", path.suffix, (".csv", ".json"))
    tables = {each.key: each for each in summary.tables}
    check_choice("table", table or summary.tables[0].key, tables)
    if path.suffix == ".json":
        path.write_text(as_json(summary), encoding="utf-8")
    else:
        chosen = tables[table] if table else summary.tables[0]
        chosen.load().to_csv(path, index=chosen.keep_index)

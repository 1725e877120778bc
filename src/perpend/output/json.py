"""A summary as JSON."""

import json

import pandas as pd

from perpend.summary import Summary


def as_json(summary: Summary) -> str:
    """Return one object with the notes, each figure, and each table as a list of rows."""
    whole: dict[str, object] = {"kind": summary.kind, "verdict": summary.verdict}
    whole["notes"] = list(summary.notes)
    whole |= {each.key: None if pd.isna(each.value) else each.value for each in summary.figures}
    for table in summary.tables:
        frame = table.load().reset_index(drop=not table.keep_index)
        whole[table.key] = frame.astype(object).where(frame.notna(), None).to_dict("records")
    return json.dumps(whole, ensure_ascii=False, default=str)

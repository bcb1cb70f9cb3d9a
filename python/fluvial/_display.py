"""A table in a notebook."""

from html import escape

from arro3.core import ChunkedArray

from fluvial._handle import Version
from fluvial._reader import RecordBatchReader
from fluvial.exceptions import DeltaError

_ROWS = 10
_COLUMNS = 50
_CELL_CHARACTERS = 80


def _cell(value: object, tag: str = "td") -> str:
    text = "null" if value is None else str(value)
    if len(text) > _CELL_CHARACTERS:
        text = text[: _CELL_CHARACTERS - 1] + "…"
    return f"<{tag}>{escape(text)}</{tag}>"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _values(column: ChunkedArray) -> list[object]:
    try:
        return list(column.to_pylist())
    except Exception:  # Such as a date beyond the year 9999.
        return ["…"] * len(column)


def _first_rows(version: Version, names: list[str]) -> str:
    scan = version.snapshot.files().scan(columns=names, limit=_ROWS)
    try:
        columns = [_values(column) for column in RecordBatchReader(scan).read_all().columns]
    except DeltaError as error:
        return f'<tr><td colspan="{len(names)}">{escape(str(error))}</td></tr>'
    return "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in zip(*columns, strict=True))


def html_of(version: Version) -> str:
    """A summary, the columns and the first rows. It reads no more of the data than those."""
    detail = RecordBatchReader(version.snapshot.describe()).read_all()
    rows, files, size, columns = (
        detail[name].to_pylist()[0] for name in ("numRecords", "numFiles", "sizeInBytes", "columns")
    )
    facts = [f"version {version.number}"]
    if rows is not None:
        facts.append(_counted(rows, "row"))
    facts += [_counted(len(columns), "column"), _counted(files, "file"), _counted(size, "byte")]
    if partitioning := version.metadata["partitionColumns"]:
        facts.append(f"partitioned by {', '.join(partitioning)}")
    shown = columns[:_COLUMNS]
    names = "".join(_cell(column["name"], "th") for column in shown)
    types = "".join(_cell(column["type"]) for column in shown)
    title = version.metadata.get("name") or "DeltaTable"
    return (
        f"<div><p><b>{escape(title)}</b> <code>{escape(version.table.location)}</code><br>"
        f'{escape(" · ".join(facts))}</p><table class="dataframe"><thead><tr>{names}</tr>'
        f"<tr>{types}</tr></thead><tbody>"
        f"{_first_rows(version, [column['name'] for column in shown])}</tbody></table></div>"
    )

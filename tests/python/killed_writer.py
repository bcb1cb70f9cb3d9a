"""An endless series of changes to one table, for a process that is to be killed, and its model."""

import pyarrow as pa

from fluvial import CommitProperties, DeltaTable, Transaction, write_deltalake

APP = "steps"
CYCLE = 7


def rows_of(values):
    ids = list(values)
    return pa.table({"id": ids, "part": [id % 3 for id in ids], "value": list(values.values())})


def fresh(step):
    return {step * 10 + i: step for i in range(10)}


def merged(step):
    """Half of them are those that the cycle's first step wrote."""
    return dict(list(fresh(step - step % CYCLE).items())[:5]) | fresh(step)


def expected_after(step):
    """By id, the value."""
    rows = {}
    for each in range(step - step % CYCLE, step + 1):
        kind = each % CYCLE
        if kind == 5:
            before_deletion = rows
        if kind in (0, 1, 2):
            rows = rows | fresh(each)
        elif kind == 3:
            rows = {id: value + 1000 * (id % 2) for id, value in rows.items()}
        elif kind == 4:
            rows = rows | merged(each)
        else:
            rows = {id: v for id, v in rows.items() if id % 4} if kind == 5 else before_deletion
    return rows


def perform(folder, step, configuration=None):
    """Each step is one commit, which records its number."""
    options = {"commit_properties": CommitProperties(app_transactions=[Transaction(APP, step)])}
    kind = step % CYCLE
    if kind in (0, 1, 2):
        mode = "append" if kind else "overwrite"
        rows = rows_of(fresh(step))
        write_deltalake(
            folder, rows, mode=mode, partition_by="part", configuration=configuration, **options
        )
        return
    table = DeltaTable(folder)
    if kind == 3:
        table.update({"value": "value + 1000"}, predicate="id % 2 = 1", **options)
    elif kind == 4:
        merger = table.merge(
            rows_of(merged(step)),
            "target.id = source.id",
            source_alias="source",
            target_alias="target",
            **options,
        )
        merger.when_matched_update_all().when_not_matched_insert_all().execute()
    elif kind == 5:
        table.delete("id % 4 = 0", **options)
    else:
        table.restore(table.version() - 1, **options)


def maintain(folder, step):
    table = DeltaTable(folder)
    # Not between a delete and the restore that undoes it.
    if step % CYCLE == 2:
        table.optimize.compact()
        table.create_checkpoint()
    if step % CYCLE == 1:
        table.vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False, full=True)


def run(folder, first_step, acknowledgements):
    acknowledgements.send(first_step - 1)
    for step in range(first_step, 10**9):
        perform(folder, step)
        acknowledgements.send(step)
        maintain(folder, step)

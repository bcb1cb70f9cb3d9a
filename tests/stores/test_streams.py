"""A pipeline, `tail` and `ingest` on each store."""

import pyarrow as pa
from places import rows

from fluvial.streaming import StreamSink, StreamSource


def test_a_pipeline_resumes_from_its_sink(store):
    copy = store.named("copy")

    def open_pipeline(max_files):
        sink = StreamSink(copy.uri, "copy", storage_options=copy.options)
        options = {"offset": sink.last_offset(), "storage_options": store.options}
        return StreamSource(store.uri, max_files=max_files, **options), sink

    for number in range(3):
        store.write(rows([number]), mode="append")
    source, sink = open_pipeline(max_files=1)
    sink.write(source.next_batch())
    store.write(rows([3]), mode="append")
    source, sink = open_pipeline(max_files=2)
    assert [sink.write(batch)["committed"] for batch in source] == [True, True]
    store.write(rows([4]), mode="append")
    batch = source.next_batch()
    sink.write(pa.table(batch), batch)

    flags = [f"--storage-option={key}={value}" for key, value in copy.options.items()]
    printed = copy.command("tail", copy.uri, "--format=csv", *flags).stdout.splitlines()[1:]
    assert sorted(line.split(",")[0] for line in printed) == ["0", "1", "2", "3", "4"]


def test_an_ingest_resumes_a_file_and_joins_its_small_files(store, tmp_path):
    log = tmp_path / "log.csv"
    command = ["ingest", store.uri, log, "--app-id=log", "--batch-rows=1", "--compact-every=2"]
    log.write_text("id\n1\n2\n3")
    store.command(*command)
    assert store.ids() == [1, 2]
    log.write_text("id\n1\n2\n33\n4\n")
    store.command(*command)
    assert "no new rows" in store.command(*command).stdout
    assert store.ids() == [1, 2, 4, 33]
    assert len(store.open().file_uris()) == 1

"""What only real processes and a real file system show."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

from deltalake import DeltaTable


def test_eight_processes_appending_lose_and_double_nothing(fluvial, tmp_path):
    table = tmp_path / "table"

    def append_25_times(writer):
        for turn in range(25):
            fluvial("import", table, "-", input=f"writer,turn\n{writer},{turn}\n")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(append_25_times, range(8)))

    history = fluvial("history", table, "--format", "json").stdout.splitlines()
    assert [json.loads(line)["version"] for line in history] == list(range(199, -1, -1))
    assert any(json.loads(line)["readVersion"] != 198 - i for i, line in enumerate(history[:-1]))
    expected = [(writer, turn) for writer in range(8) for turn in range(25)]
    ours = map(json.loads, fluvial("show", table, "--format", "json").stdout.splitlines())
    for rows in (ours, DeltaTable(table).to_pyarrow_table().to_pylist()):
        assert sorted((row["writer"], row["turn"]) for row in rows) == expected
    assert len(list(table.glob("*.parquet"))) == 200
    assert len(list(table.glob("_delta_log/*.checkpoint.parquet"))) == 19


def run_with_64_handles(*arguments):
    command = ["bash", "-c", 'ulimit -n 64 && exec fluvial "$@"', "-", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_thousands_of_partitions_need_few_file_handles(tmp_path):
    source = tmp_path / "rows.csv"
    source.write_text("id,part\n" + "".join(f"{i},{i % 3000}\n" for i in range(9000)))
    table = tmp_path / "table"
    done = run_with_64_handles("import", table, source, "--partition-by=part", "--threads=2")
    assert "9,000 rows in 3,000 files" in done.stdout, done.stderr
    shown = run_with_64_handles("show", table, "--format=csv", "--threads=2").stdout
    assert sorted(shown.splitlines()) == sorted(source.read_text().splitlines())


def test_partition_values_do_not_depend_on_the_zone_of_the_process(fluvial, tmp_path):
    rows = "id,at\n1,2024-07-01T08:00:00+02:00\n"
    fluvial("import", tmp_path, "-", "--partition-by=at", input=rows, env={"TZ": "Asia/Tokyo"})
    assert '"at":"2024-07-01T06:00:00.000000Z"' in next(tmp_path.glob("*/*0.json")).read_text()
    shown = fluvial("show", tmp_path, "--format=csv", env={"TZ": "America/New_York"}).stdout
    assert shown == "id,at\n1,2024-07-01T06:00:00Z\n"

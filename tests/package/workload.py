"""Run by the Python under test. Takes the steps named, then passes rows among what is imported.

A step is a module to import, `global` for RTLD_GLOBAL from there on, or a library to load so.
"""

import ctypes
import importlib
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor

modules = {}
for step in sys.argv[1:]:
    if step == "global":
        sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)
    elif ".so" in step:
        ctypes.CDLL(step, os.RTLD_GLOBAL)
    else:
        modules[step] = importlib.import_module(step)
fluvial = modules["fluvial"]
arro3 = importlib.import_module("arro3.core")
IDS = list(range(5000))


def ids_of(result):
    return sorted(arro3.Table.from_arrow(result)["id"].to_pylist())


def round_trip(name, data):
    fluvial.write_deltalake(name, data)
    assert ids_of(fluvial.sql(f"SELECT id FROM delta.`{name}`")) == IDS
    return fluvial.DeltaTable(name)


def throw_and_catch(path):
    try:
        fluvial.DeltaTable(path)
    except fluvial.exceptions.TableNotFoundError:
        return True
    return False


round_trip("plain", arro3.Table.from_pydict({"id": arro3.Array(IDS, arro3.DataType.int64())}))
with ThreadPoolExecutor(2) as pool:
    assert all(pool.map(throw_and_catch, ["missing"] * 8))

if pyarrow := modules.get("pyarrow"):
    parquet = importlib.import_module("pyarrow.parquet")
    compute = importlib.import_module("pyarrow.compute")
    table = round_trip("from_pyarrow", pyarrow.table({"id": IDS}))
    assert compute.sum(table.to_pyarrow_table()["id"]).as_py() == sum(IDS)
    [file] = table.file_uris()
    assert parquet.ParquetFile(file).read()["id"].to_pylist() == IDS
    assert pyarrow.cpp_version == pyarrow.__version__
if pandas := modules.get("pandas"):
    assert list(round_trip("from_pandas", pandas.DataFrame({"id": IDS})).to_pandas()["id"]) == IDS
if polars := modules.get("polars"):
    frame = round_trip("from_polars", polars.DataFrame({"id": IDS})).to_polars()
    assert frame.collect()["id"].to_list() == IDS
if duckdb := modules.get("duckdb"):
    round_trip("from_duckdb", duckdb.sql(f"SELECT range AS id FROM range({len(IDS)})"))
    ours = arro3.Table.from_arrow(fluvial.sql("SELECT version() AS v"))["v"].to_pylist()
    assert duckdb.sql("SELECT version()").fetchall() == [(f"v{duckdb.__version__}",)]
    assert ours != [f"v{duckdb.__version__}"]

with open("/proc/self/maps") as maps:
    mapped = sorted({"/" + line.rstrip("\n").partition(" /")[2] for line in maps if " /" in line})
versions = {name: module.__version__ for name, module in modules.items()}
print(json.dumps({"mapped": mapped, "versions": versions}))

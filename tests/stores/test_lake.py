"""A catalog whose tables lie on each store."""

from places import ids_of, rows

from fluvial import Catalog

MANAGED = "TBLPROPERTIES ('delta.feature.catalogManaged' = 'supported')"


def test_a_catalog_keeps_its_tables_on_the_store(store, tmp_path):
    found = store.named("lake/raw/a b")
    found.write(rows([1]))
    catalog = Catalog(tmp_path / "lake.db", store.options)
    assert catalog.register(store.named("lake").uri)["names"] == ["raw.a b"]
    catalog.sql(
        f"""ALTER CATALOG SET LOCATION '{store.named("lake").uri}';
        CREATE TABLE parent (id BIGINT PRIMARY KEY) {MANAGED};
        CREATE TABLE child (id BIGINT REFERENCES parent) {MANAGED};
        BEGIN; INSERT INTO parent FROM raw.`a b`; INSERT INTO child FROM parent; COMMIT;
        ALTER TABLE raw.`a b` SET {MANAGED}"""
    )
    assert catalog.table("child").verify()["problems"] == []
    assert catalog.table("raw.a b").rebuild_log() == {"version": 1, "num_files": 0}
    catalog.sql("DROP TABLE child PURGE; ALTER TABLE raw.`a b` DROP FEATURE catalogManaged")
    assert ids_of(found.open()) == [1]
    assert Catalog(tmp_path / "new.db", store.options).register(
        store.named("lake").uri, take_over=True
    )["names"] == ["default.parent", "raw.a b"]

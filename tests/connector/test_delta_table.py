"""DeltaTable, through its PySpark twin and so through the Java classes."""

import os
import re
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable as Peer
from pyspark.errors import AnalysisException, ParseException
from pyspark.sql.functions import col, lit
from pyspark.sql.types import IntegerType, StringType, StructField, StructType

from fluvial_spark import exceptions
from fluvial_spark.tables import DeltaTable, IdentityGenerator


def frame(spark, *rows):
    return spark.sql(f"VALUES {', '.join(map(repr, rows))} AS rows(id, name, part)")


def rows_of(table):
    return sorted(tuple(row) for row in table.toDF().collect())


@pytest.fixture
def people(spark, table):
    rows = frame(spark, (1, "ann", 0), (2, "bob", 1), (3, "cy", 1))
    rows.coalesce(1).write.format("fluvial").partitionBy("part").save(table)
    return DeltaTable.forPath(spark, table)


def test_deletes_and_updates_by_text_and_by_column(people):
    people.delete('name = "ann"')
    people.update(col("id") == 2, {"name": lit("Bob"), "id": "id * 10"})
    people.update(set={"part": people.toDF()["part"] + 1})
    assert rows_of(people) == [(3, "cy", 2), (20, "Bob", 2)]
    people.delete()
    assert rows_of(people) == []
    history = [row.operation for row in people.history(4).collect()]
    assert history == ["DELETE", "UPDATE", "UPDATE", "DELETE"]


def test_merges_with_every_kind_of_clause(spark, people):
    source = frame(spark, (1, "x", 0), (2, "y", 1), (4, "dee", 0), (5, "eve", 1))
    counts = (
        people.alias("t")
        .merge(source.alias("s"), "t.id = s.id")
        .whenMatchedDelete("s.name = 'x'")
        .whenMatchedUpdate(col("s.id") == 9, {"name": "'never'"})
        .whenMatchedUpdateAll()
        .whenNotMatchedInsert("s.id = 4", {"t.id": "s.id", "name": "upper(s.name)"})
        .whenNotMatchedInsertAll()
        .whenNotMatchedBySourceDelete("t.id > 100")
        .whenNotMatchedBySourceUpdate(set={"name": "'gone'"})
        .execute()
    )
    assert counts.first().asDict() == {
        "num_affected_rows": 5,
        "num_updated_rows": 2,
        "num_deleted_rows": 1,
        "num_inserted_rows": 2,
    }
    assert rows_of(people) == [(2, "y", 1), (3, "gone", 1), (4, "DEE", None), (5, "eve", 1)]


def test_a_source_made_from_the_table_keeps_its_own_columns(people):
    source = people.toDF().where("id = 2").alias("s")
    target = people.alias("t")
    on = target.toDF()["id"] == source["id"] + 1
    target.merge(source, on).whenMatchedUpdate(set={"name": source["name"]}).execute()
    assert rows_of(people) == [(1, "ann", 0), (2, "bob", 1), (3, "bob", 1)]


def test_follows_the_schema_as_it_evolves(spark, people):
    source = frame(spark, (1, "ann", 0)).withColumn("age", lit(30))
    merge = people.alias("t").merge(source.alias("s"), "t.id = s.id")
    merge.withSchemaEvolution().whenMatchedUpdateAll().execute()
    people.update(set={"name": "upper(name)"})
    assert rows_of(people) == [(1, "ANN", 0, 30), (2, "BOB", 1, None), (3, "CY", 1, None)]


def test_refuses_merges_that_make_no_sense(spark, people):
    merge = people.alias("t").merge(frame(spark, (1, "x", 0)).alias("s"), "t.id = s.id")
    with pytest.raises(exceptions.FluvialException, match="no WHEN clause"):
        merge.execute()
    with pytest.raises(exceptions.FluvialException, match="follows one without a condition"):
        merge.whenMatchedDelete().whenMatchedUpdateAll("s.id = 1").execute()
    with pytest.raises(TypeError, match="set is None"):
        merge.whenMatchedUpdate()
    with pytest.raises(exceptions.SchemaMismatchException, match="nope"):
        merge.whenMatchedUpdate(set={"nope": "1"}).execute()
    assert people.history().count() == 1


def test_optimizes_restores_and_vacuums(spark, table, people, configure):
    frame(spark, (4, "dee", 0), (5, "eve", 1)).write.format("fluvial").mode("append").save(table)
    people.optimize().where("part = 1 -- odd").executeCompaction()
    assert people.detail().first().numFiles == 3
    with pytest.raises(ParseException):
        people.optimize().where("part = 1) OR (true")
    assert people.optimize().executeZOrderBy(["id"]).first().metrics.numFilesAdded == 2
    people.restoreToVersion(0)
    assert len(rows_of(people)) == 3
    people.restoreToTimestamp(str(people.history().where("version = 1").first().timestamp))
    assert len(rows_of(people)) == 5

    with pytest.raises(exceptions.FluvialException, match="retentionDurationCheck"):
        people.vacuum(0)
    configure({"spark.databricks.delta.retentionDurationCheck.enabled": "false"})
    assert people.vacuum(0).collect() == []
    assert len(list(Path(table).glob("*/*.parquet"))) == 4
    people.generate("symlink_format_manifest")
    assert (Path(table) / "_symlink_format_manifest/part=0/manifest").exists()


def test_raises_and_lowers_the_protocol(table, people):
    people.upgradeTableProtocol(1, 3)
    assert Peer(table).protocol().min_writer_version == 3
    people.addFeatureSupport("deletionVectors")
    assert "deletionVectors" in people.detail().first().tableFeatures
    people.dropFeatureSupport("deletionVectors")
    assert "deletionVectors" not in people.detail().first().tableFeatures


def test_clones_to_a_path_or_a_name(spark, tmp_path, people):
    people.delete("id = 1")
    odd = {"it's": "a \\ 'b' %s"}
    clone = people.clone(str(tmp_path / "a `b` 100%s"), isShallow=True, properties=odd)
    assert rows_of(clone) == rows_of(people)
    assert clone.detail().first().properties == odd
    assert len(rows_of(people.cloneAtVersion(0, "early_people", isShallow=True))) == 3
    time = str(people.history(1).first().timestamp)
    people.cloneAtTimestamp(time, "early_people", isShallow=True, replace=True)
    assert spark.table("early_people").count() == 2
    spark.sql("DROP TABLE early_people")
    with pytest.raises(exceptions.UnsupportedFeatureException, match="shallow"):
        people.clone(str(tmp_path / "deep"))


@pytest.mark.parametrize("partitions", ["part INT", StructType().add("part", IntegerType())])
def test_converts_a_folder(spark, table, partitions):
    pq.write_to_dataset(pa.table({"id": [1, 2], "part": [7, 8]}), table, partition_cols=["part"])
    assert not DeltaTable.isDeltaTable(spark, table)
    converted = DeltaTable.convertToDelta(spark, f"parquet.`{table}`", partitions)
    assert rows_of(converted) == [(1, 7), (2, 8)]
    assert DeltaTable.isDeltaTable(spark, table)


def test_builds_a_table_with_rules(spark, table):
    made = (
        DeltaTable.create(spark)
        .location(table)
        .comment("sales")
        .addColumn("id", "BIGINT", generatedAlwaysAs=IdentityGenerator(start=10, step=5))
        .addColumn("code", "VARCHAR(3)", nullable=False, comment="short")
        .addColumn("tag", StringType(), generatedAlwaysAs='concat(code, "!")')
        .addColumns([StructField("part", IntegerType())])
        .partitionedBy("part")
        .property("delta.appendOnly", "true")
        .execute()
    )
    spark.sql("SELECT 'abc' AS code, 1 AS part").write.format("fluvial").mode("append").save(table)
    assert rows_of(made) == [(10, "abc", "abc!", 1)]
    detail = made.detail().first()
    assert (detail.description, detail.partitionColumns) == ("sales", ["part"])
    assert made.toDF().schema["code"].metadata["comment"] == "short"
    with pytest.raises(exceptions.ConstraintViolationException):
        spark.sql("SELECT 'abcd' AS code").write.format("fluvial").mode("append").save(table)
    with pytest.raises(exceptions.FluvialException, match="appendOnly") as refused:
        made.delete()
    assert refused.value.code == 14


def test_creates_and_replaces_by_name(spark):
    def build(start, column):
        return start().tableName("built").addColumn(column, "INT").clusterBy(column).execute()

    with pytest.raises((AnalysisException, exceptions.TableNotFoundException)):
        build(DeltaTable.replace, "a")
    build(DeltaTable.create, "a")
    with pytest.raises((AnalysisException, exceptions.TableExistsException)):
        build(DeltaTable.create, "b")
    assert build(DeltaTable.createIfNotExists, "b").toDF().columns == ["a"]
    assert build(DeltaTable.replace, "c").toDF().columns == ["c"]
    assert build(DeltaTable.createOrReplace, "d").detail().first().clusteringColumns == ["d"]
    spark.sql("INSERT INTO built VALUES (1), (2)")
    DeltaTable.forName(spark, "built").delete("built.d = 1")
    assert rows_of(DeltaTable.forName(spark, "default.built")) == [(2,)]
    spark.sql("DROP TABLE built")


def test_errors_are_typed(spark, table, tmp_path, people):
    with pytest.raises(exceptions.TableNotFoundException):
        DeltaTable.forPath(spark, str(tmp_path / "none"))
    with pytest.raises(exceptions.VersionNotFoundException):
        people.restoreToVersion(7)
    with pytest.raises(exceptions.FluvialException, match=r"fs\.\*"):
        DeltaTable.forPath(spark, table, {"spark.master": "local"})
    (Path(table) / "_delta_log" / f"{1:020}.json").write_text("{")
    with pytest.raises(exceptions.CorruptTableException):
        people.toDF()


def test_has_every_method_of_deltas_own_classes(spark):
    jvm = spark._jvm
    (jar,) = Path(os.environ["DELTA_SPARK_JARS"]).glob("delta-spark*.jar")
    urls = spark.sparkContext._gateway.new_array(jvm.java.net.URL, 1)
    urls[0] = jvm.java.io.File(str(jar)).toURI().toURL()
    ours = jvm.java.lang.Thread.currentThread().getContextClassLoader()
    theirs = jvm.java.net.URLClassLoader(urls, ours)
    with zipfile.ZipFile(jar) as archive:
        names = re.findall(r"io/delta/tables/(\w+)\.class", " ".join(archive.namelist()))
    assert len(names) == 8

    def methods(loader, name):
        text = "\n".join(method.toString() for method in loader.loadClass(name).getMethods())
        text = re.sub(r"io\.(delta|fluvial)\.tables\.|java\.lang\.|final ", "", text)
        # Ours take the wider kinds of map, and Scala passes a Seq to varargs as an array.
        text = text.replace("immutable.Map", "Map").replace("HashMap", "Map")
        text = text.replace("scala.collection.immutable.Seq", "String[]")
        return set(re.findall(r"public (static )?(\S+) \w+\.(\w+)\((.*?)\)", text))

    # What Scala leaves public of Delta's private and inherited members.
    inner = re.compile(
        r"execute(?!$|Compaction|ZOrderBy)|[lL]og|init|isTrace|with(Log|Clause)|MDC|try|resolve|improve"
        r"|to(Dataset|StrColumn)|sparkSession|deltaLog|df"
    )
    for name in names:
        wanted = methods(theirs, f"io.delta.tables.{name}")
        wanted = {method for method in wanted if not inner.match(method[2])}
        assert wanted - methods(ours, f"io.fluvial.tables.{name}") == set(), name

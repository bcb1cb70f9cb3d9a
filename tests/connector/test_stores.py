"""Tables on MinIO, Azurite and HDFS through Hadoop's settings, with none of Hadoop's clients."""

import getpass
import sys
from pathlib import Path

import pytest
from writing import refused

from stores.faults import Fault, Rule
from stores.proxy import start_proxy
from stores.servers import start_azurite

sys.path.append(str(Path(__file__).parents[1] / "stores"))
from hdfs_cluster import NAME_SERVICE, HdfsCluster

NAME = "a b/50%25 #1?é+"
FIRST_COMMIT = f"{NAME}/_delta_log/{0:020}.json"


def write_and_read(spark, path, options):
    spark.range(5).write.format("fluvial").options(**options).save(path)
    rows = spark.read.format("fluvial").options(**options).load(path).collect()
    assert sorted(row.id for row in rows) == [0, 1, 2, 3, 4]


def s3a_settings(minio, secret):
    settings = {"endpoint": minio.origin, "access.key": minio.key_id, "secret.key": secret}
    return {f"fs.s3a.{name}": value for name, value in settings.items()}


def test_a_name_on_disk_is_not_unescaped(spark, tmp_path):
    write_and_read(spark, f"file:{tmp_path}/{NAME}", {})
    assert (tmp_path / FIRST_COMMIT).exists()


def test_s3_is_reached_with_a_readers_and_writers_options(spark, minio):
    write_and_read(spark, f"s3a://lake/{NAME}", s3a_settings(minio, minio.secret))
    assert b"metaData" in minio.client.get_object(Bucket="lake", Key=FIRST_COMMIT)["Body"].read()

    # The table that was just opened is not lent to another identity.
    stranger = spark.read.format("fluvial").options(**s3a_settings(minio, "hush"))
    with pytest.raises(Exception, match=r"(?i)signature") as refusal:
        stranger.load(f"s3a://lake/{NAME}").collect()
    assert "hush" not in str(refusal.value)


@pytest.fixture
def proxy(minio, configure):
    """Between Spark and MinIO. No request is tried twice."""
    with start_proxy(minio.origin, "s3") as started:
        settings = {"fs.s3a.endpoint": started.origin, "spark.fluvial.storage.max_retries": "0"}
        configure(s3a_settings(minio, minio.secret) | settings)
        yield started


@pytest.mark.parametrize(
    ("statement", "ids"),
    [("INSERT INTO {} VALUES (2)", [1, 2]), ("REPLACE TABLE {} AS SELECT 2L AS id", [2])],
)
def test_a_commit_of_unknown_outcome_keeps_its_files(spark, proxy, statement, ids):
    name = f"fluvial.`s3a://lake/unknown{len(ids)}`"
    spark.sql(f"CREATE TABLE {name} AS SELECT 1L AS id")
    proxy.plan(Rule(Fault.LATE, rf"^PUT .*{1:020}\.json", times=None))
    with refused("CommitStateUnknownException", "version 1"):
        spark.sql(statement.format(name))
    proxy.deliver_late()
    assert sorted(row.id for row in spark.table(name).collect()) == ids


def test_an_optimize_whose_task_is_retried_doubles_nothing(spark, proxy):
    path = "s3a://lake/retried"
    rows = spark.range(0, 8, 1, 2).selectExpr("id", "id % 2 AS p")
    rows.write.format("fluvial").partitionBy("p").save(path)
    proxy.plan(Rule(Fault.AFTER_500, r"^PUT .*\.parquet"))
    metrics = spark.sql(f"OPTIMIZE '{path}'").first().metrics

    stored = [each for each in proxy.requests() if each.method == "PUT" and ".parquet" in str(each)]
    assert (len(stored), metrics.numFilesAdded, metrics.numFilesRemoved) == (3, 2, 4)
    assert sorted(spark.read.format("fluvial").load(path).collect()) == rows.collect()


def test_s3_is_reached_with_an_assumed_role(spark, minio):
    role = {
        "fs.s3a.aws.credentials.provider": (
            "org.apache.hadoop.fs.s3a.auth.AssumedRoleCredentialProvider"
        ),
        "fs.s3a.assumed.role.arn": "arn:minio:iam:::role/unused",
        "fs.s3a.assumed.role.sts.endpoint": minio.origin,
    }
    write_and_read(spark, "s3://lake/role", s3a_settings(minio, minio.secret) | role)


def test_azure_is_reached_with_a_key_and_with_a_sas(spark, configure, tmp_path):
    with start_azurite(tmp_path) as azurite:
        azurite.create_bucket("lake")
        dfs, blob = (f"{azurite.account}.{service}.core.windows.net" for service in ("dfs", "blob"))
        configure(
            {
                "fs.azure.abfs.endpoint": azurite.origin.removeprefix("http://"),
                "fs.azure.always.use.https": "false",
                f"fs.azure.account.key.{dfs}": azurite.secret,
            }
        )
        write_and_read(spark, f"abfs://lake@{dfs}/{NAME}", {})
        assert azurite.client.get_blob_client("lake", FIRST_COMMIT).exists()

        configure({"spark.fluvial.storage.azure_storage_endpoint": azurite.endpoint()})
        sas = {f"fs.azure.sas.lake.{blob}": azurite.sas("lake")}
        write_and_read(spark, f"wasbs://lake@{blob}/other", sas)


def test_hdfs_is_reached_through_a_name_service_that_fails_over(spark, configure, tmp_path):
    with HdfsCluster(tmp_path, standby=True) as hdfs:
        settings = {
            "fs.defaultFS": f"hdfs://{NAME_SERVICE}",
            f"dfs.ha.namenodes.{NAME_SERVICE}": "a,b",
        }
        for node, rpc, web in zip("ab", hdfs.rpc_ports, hdfs.web_ports, strict=True):
            settings[f"dfs.namenode.rpc-address.{NAME_SERVICE}.{node}"] = f"127.0.0.1:{rpc}"
            settings[f"dfs.namenode.http-address.{NAME_SERVICE}.{node}"] = f"0.0.0.0:{web}"
        configure(settings)
        write_and_read(spark, NAME, {})
        hdfs.fail_over()
        user = getpass.getuser()
        assert b"metaData" in hdfs.read(f"/user/{user}/{FIRST_COMMIT}")
        assert hdfs.entries("/user")[user]["owner"] == user
        for path in (f"hdfs:///user/{user}/{NAME}", hdfs.uri(f"/user/{user}/{NAME}")):
            assert len(spark.read.format("fluvial").load(path).collect()) == 5

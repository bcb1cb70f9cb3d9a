"""A bucket, or a folder that stands for one, reached without Fluvial."""

from pathlib import Path

HDFS_USER = "tester"


class LocalBucket:
    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self.folder = folder
        self.name = folder.name
        self.uri = str(folder)

    def keys(self, prefix):
        files = (path for path in (self.folder / prefix).rglob("*") if path.is_file())
        return [str(path.relative_to(self.folder)) for path in files]

    def read(self, key):
        return (self.folder / key).read_bytes()

    def write(self, key, content):
        (self.folder / key).parent.mkdir(parents=True, exist_ok=True)
        if key.endswith("/"):
            (self.folder / key).mkdir(exist_ok=True)
        else:
            (self.folder / key).write_bytes(content)

    def delete(self, key):
        (self.folder / key).unlink()


class S3Bucket:
    def __init__(self, server, name: str) -> None:
        server.create_bucket(name)
        self.client = server.client
        self.name = name
        self.uri = f"s3://{name}"

    def keys(self, prefix):
        pages = self.client.get_paginator("list_objects_v2").paginate(
            Bucket=self.name, Prefix=prefix
        )
        return [each["Key"] for page in pages for each in page.get("Contents", [])]

    def read(self, key):
        return self.client.get_object(Bucket=self.name, Key=key)["Body"].read()

    def write(self, key, content):
        self.client.put_object(Bucket=self.name, Key=key, Body=content)

    def delete(self, key):
        self.client.delete_object(Bucket=self.name, Key=key)


class AzureBucket:
    def __init__(self, server, name: str) -> None:
        server.create_bucket(name)
        self.client = server.client.get_container_client(name)
        self.name = name
        self.uri = f"az://{name}"

    def keys(self, prefix):
        return list(self.client.list_blob_names(name_starts_with=prefix or None))

    def read(self, key):
        return self.client.download_blob(key).readall()

    def write(self, key, content):
        self.client.upload_blob(key, content, overwrite=True)

    def delete(self, key):
        self.client.delete_blob(key)


class HdfsBucket:
    def __init__(self, cluster, name: str) -> None:
        self.cluster = cluster
        self.name = name
        self.uri = cluster.uri(f"/{name}")
        self.write("", b"")

    def path(self, key):
        return f"/{self.name}/{key}".rstrip("/")

    def keys(self, prefix):
        return [prefix + path for path in self.cluster.files(self.path(prefix))]

    def read(self, key):
        return self.cluster.read(self.path(key))

    def write(self, key, content):
        if key.rpartition("/")[2]:
            self.cluster.plant(self.path(key), content, HDFS_USER)
        else:
            self.cluster.call("PUT", self.path(key), "MKDIRS", user=HDFS_USER)

    def delete(self, key):
        self.cluster.remove(self.path(key))

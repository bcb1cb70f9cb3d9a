"""Each server starts when a test first needs it, and serves the whole run."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import pytest
from buckets import HDFS_USER, AzureBucket, HdfsBucket, LocalBucket, S3Bucket
from hdfs_cluster import HdfsCluster
from places import REMOTE, Place, unique

from stores.certificates import make_certificates
from stores.processes import isolate_environment
from stores.proxy import start_proxy
from stores.servers import start_azurite, start_minio

isolate_environment()


def pytest_generate_tests(metafunc):
    chosen = any("kind" in mark.args[0] for mark in metafunc.definition.iter_markers("parametrize"))
    if "kind" in metafunc.fixturenames and not chosen:
        kinds = REMOTE if "proxied" in metafunc.fixturenames else ("local", *REMOTE)
        metafunc.parametrize("kind", kinds)


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return make_certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with start_minio(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture(scope="session")
def azurite(tmp_path_factory):
    with start_azurite(tmp_path_factory.mktemp("azurite")) as server:
        yield server


@pytest.fixture(scope="session")
def hdfs(tmp_path_factory):
    with HdfsCluster(tmp_path_factory.mktemp("hdfs")) as cluster:
        yield cluster


@dataclass
class Backend:
    origin: str
    options: Callable[[str], dict[str, str]]  # For reaching it at an origin.
    new_bucket: Callable[[], Any]


@pytest.fixture(scope="session")
def backend_of(request, tmp_path_factory):
    @cache
    def start(kind):
        if kind == "local":
            folder = tmp_path_factory.mktemp("local")
            return Backend("", lambda _: {}, lambda: LocalBucket(folder / unique("bucket")))
        if kind == "hdfs":
            cluster = request.getfixturevalue("hdfs")
            return Backend(
                f"http://127.0.0.1:{cluster.port}",
                lambda origin: {"hdfs_endpoint": origin, "hdfs_user": HDFS_USER},
                lambda: HdfsBucket(cluster, unique("bucket")),
            )
        server = request.getfixturevalue("minio" if kind == "s3" else "azurite")
        bucket = S3Bucket if kind == "s3" else AzureBucket
        return Backend(server.origin, server.options, lambda: bucket(server, unique("bucket")))

    return start


@pytest.fixture(scope="session")
def proxy_of(backend_of):
    with ExitStack() as stack:
        yield cache(lambda kind: stack.enter_context(start_proxy(backend_of(kind).origin, kind)))


@pytest.fixture
def store(kind, backend_of):
    """A place with no table yet, in a bucket of its own, on each kind of store: see places.on."""
    backend = backend_of(kind)
    options = backend.options(backend.origin)
    return Place(kind, backend.new_bucket(), "lake/table", options, backend.new_bucket)


@pytest.fixture
def proxied(store, backend_of, proxy_of):
    """The same place, reached through its `proxy`."""
    proxy = proxy_of(store.kind)
    proxy.plan()
    yield replace(store, options=backend_of(store.kind).options(proxy.origin), proxy=proxy)
    proxy.deliver_late()

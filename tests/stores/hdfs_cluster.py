"""A real HDFS on loopback, and access to its files that owes nothing to Fluvial.

`./run` sets $FLUVIAL_JAVA, and $FLUVIAL_HDFS: the folder of Hadoop's jars and of Cluster.class.
"""

import getpass
import http.client
import json
import os
import socket
import subprocess
from pathlib import Path
from urllib.parse import quote, urlencode, urlsplit
from xml.sax.saxutils import escape

SUPERUSER = "hdfs"
NAME_SERVICE = "lake"
LIST_PAGE = 50
UNLIMITED = 2**63 - 1

LOGGING = """log4j.rootLogger=WARN,err
log4j.appender.err=org.apache.log4j.ConsoleAppender
log4j.appender.err.target=System.err
log4j.appender.err.layout=org.apache.log4j.SimpleLayout
"""


def write_site(file: Path, properties: dict) -> None:
    """Writes one of Hadoop's configuration files."""
    file.parent.mkdir(parents=True, exist_ok=True)
    entries = "".join(
        f"<property><name>{name}</name><value>{escape(str(value))}</value></property>\n"
        for name, value in properties.items()
    )
    file.write_text(f"<configuration>\n{entries}</configuration>\n")


class HdfsCluster:
    """Anyone may write in its root. Paths are absolute, with nothing escaped."""

    def __init__(self, folder: Path, *, standby=False, data_nodes=1, properties=None, java=()):
        self.conf = folder / "conf"
        self.active = 0
        self._log = folder / "log"
        site = {
            "hadoop.tmp.dir": folder / "tmp",
            "dfs.ls.limit": LIST_PAGE,
            "dfs.namenode.fs-limits.min-block-size": 0,
            "dfs.namenode.https-address": "127.0.0.1:0",
            "dfs.datanode.https.address": "127.0.0.1:0",
            "dfs.namenode.safemode.extension": 0,
            "dfs.heartbeat.interval": 1,
            "dfs.client.failover.sleep.base.millis": 20,
            "dfs.client.failover.sleep.max.millis": 500,
            "dfs.client.failover.max.attempts": 200,
            "dfs.namenode.redundancy.considerLoad": "false",
            "dfs.client.block.write.locateFollowingBlock.initial.delay.ms": 10,
            "dfs.client.block.write.locateFollowingBlock.retries": 12,
            f"hadoop.proxyuser.{SUPERUSER}.hosts": "*",
            f"hadoop.proxyuser.{SUPERUSER}.users": "*",
            "hadoop.security.group.mapping": "org.apache.hadoop.security.NullGroupsMapping",
        }
        if standby:
            site["dfs.nameservices"] = NAME_SERVICE
            site[f"dfs.client.failover.proxy.provider.{NAME_SERVICE}"] = (
                "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"
            )
        self._site = site | (properties or {})
        write_site(self.conf / "core-site.xml", self._site)
        write_site(self.conf / "hdfs-site.xml", self._site)
        (self.conf / "log4j.properties").write_text(LOGGING)
        # With a file of its own, Java asks no name server.
        (self.conf / "hosts").write_text(f"127.0.0.1 localhost {socket.gethostname()}\n")
        jars = os.environ["FLUVIAL_HDFS"]
        command = [
            os.environ["FLUVIAL_JAVA"],
            *("-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"),
            "--add-opens=java.base/java.lang=ALL-UNNAMED",
            "-Djava.net.preferIPv4Stack=true",
            f"-Djdk.net.hosts.file={self.conf / 'hosts'}",
            f"-Djava.io.tmpdir={folder}",
            *(f"-Dhttpfs.{kind}.dir={self.conf}" for kind in ("home", "config", "log", "temp")),
            *java,
            *("-cp", f"{self.conf}:{jars}:{jars}/*", "Cluster", folder / "data", str(data_nodes)),
        ]
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                cwd=folder,
                env=os.environ | {"HADOOP_USER_NAME": SUPERUSER, "LC_ALL": "C.UTF-8"},
            )
        pairs = [pair.split(",") for pair in self.command("ports").split()]
        self.rpc_ports = [int(rpc) for rpc, _ in pairs]
        self.web_ports = [int(web) for _, web in pairs]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self) -> None:
        self._process.communicate(timeout=60)

    def command(self, *words) -> str:
        """Runs one of Cluster.java's commands."""
        print(*words, file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        if not answer:
            raise RuntimeError(f"HDFS has stopped:\n{self._log.read_text()[-4000:]}")
        return answer.strip()

    @property
    def port(self) -> int:
        """Where the active name node serves WebHDFS."""
        return self.web_ports[self.active]

    def uri(self, path: str) -> str:
        return f"webhdfs://127.0.0.1:{self.port}{path}"

    def fail_over(self) -> None:
        self.command("standby", self.active)
        self.active = 1 - self.active
        self.command("activate", self.active)

    def start_httpfs(self) -> int:
        """Starts Hadoop's gateway in front of the cluster, and returns its port."""
        client = self.conf / "client"
        default = {"fs.defaultFS": f"hdfs://127.0.0.1:{self.rpc_ports[0]}"}
        write_site(client / "core-site.xml", self._site | default)
        write_site(client / "hdfs-site.xml", self._site)
        # Those who may act for others are one list for the whole process, which HttpFS replaces.
        gateway = {f"httpfs.proxyuser.{SUPERUSER}.{key}": "*" for key in ("hosts", "users")}
        write_site(self.conf / "httpfs-site.xml", gateway | {"httpfs.hadoop.config.dir": client})
        (self.conf / "httpfs-log4j.properties").write_text(LOGGING)
        (self.conf / "httpfs-signature.secret").write_text("signature")
        return int(self.command("httpfs"))

    def call(self, method: str, path: str, op: str, body=None, user=SUPERUSER, **query) -> bytes:
        """One WebHDFS operation, on a cluster without Kerberos. Raises FileNotFoundError."""
        query = urlencode({"op": op, "user.name": user, **query}, quote_via=quote)
        url = f"http://127.0.0.1:{self.port}/webhdfs/v1{quote(path)}?{query}"
        status, location, answer = _exchange(method, url, None)
        if status == 307:
            status, _, answer = _exchange(method, location, body)
        if status >= 300:
            raise (FileNotFoundError if status == 404 else OSError)(answer.decode())
        return answer

    def read(self, path: str) -> bytes:
        return self.call("GET", path, "OPEN")

    def plant(self, path: str, content: bytes, user: str | None = None) -> None:
        """Writes a file, by default as the user whom Fluvial takes by default."""
        self.call("PUT", path, "CREATE", content, user or getpass.getuser(), overwrite="true")

    def remove(self, path: str) -> None:
        self.call("DELETE", path, "DELETE", recursive="true")

    def entries(self, folder: str) -> dict[str, dict]:
        """The statuses of what is directly in the folder, by name. A missing one is empty."""
        try:
            listing = json.loads(self.call("GET", folder, "LISTSTATUS"))
        except FileNotFoundError:
            return {}
        return {entry["pathSuffix"]: entry for entry in listing["FileStatuses"]["FileStatus"]}

    def files(self, folder: str) -> list[str]:
        """The paths from the folder of all files under it, sorted."""
        found = []
        for name, entry in self.entries(folder).items():
            if entry["type"] == "DIRECTORY":
                found += [f"{name}/{path}" for path in self.files(f"{folder}/{name}")]
            else:
                found.append(name)
        return sorted(found)


def _exchange(method: str, url: str, body: bytes | None) -> tuple[int, str | None, bytes]:
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=120)
    try:
        connection.request(method, f"{parts.path}?{parts.query}", body)
        response = connection.getresponse()
        return response.status, response.getheader("Location"), response.read()
    finally:
        connection.close()

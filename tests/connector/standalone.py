"""Spark's own master and two workers on loopback, with nothing of Fluvial's installed."""

import time
from contextlib import ExitStack, contextmanager

from spark_process import SPARK_HOME, clean_environment
from stores.processes import free_port, is_listening, running

# Spark starts a task's speculative twin only on another host.
HOSTS = ("127.0.0.1", "127.0.0.2")
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
PATIENCE_SECONDS = 300


def wait_until(has_happened, *futures):
    """Fails with the error of any of the futures that ends first."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not has_happened():
        for future in futures:
            assert not future.done(), future.result()
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def start_cluster(folder):
    """Gives the master's URL. A worker's executor ends when it loses its worker or driver."""
    port = free_port()
    url = f"spark://{HOSTS[0]}:{port}"

    def daemon(name, host, arguments, is_ready=lambda: True):
        variables = clean_environment(folder / name) | {
            "SPARK_LOCAL_IP": host,
            "SPARK_LOCAL_HOSTNAME": host,
            "SPARK_LOCAL_DIRS": str(folder / name),
            "SPARK_DAEMON_JAVA_OPTS": f"{QUICK_START} -Dspark.master.rest.enabled=false",
        }
        command = [SPARK_HOME / "bin/spark-class", *arguments[:1], "--host", host]
        command += ["--webui-port", "0", *arguments[1:]]
        return running(command, variables, folder / name / "log", is_ready)

    with ExitStack() as daemons:
        master = ["org.apache.spark.deploy.master.Master", "--port", str(port)]
        daemons.enter_context(daemon("master", HOSTS[0], master, lambda: is_listening(port)))
        for host in HOSTS:
            worker = ["org.apache.spark.deploy.worker.Worker", "--cores", "1", "--memory", "1g"]
            daemons.enter_context(daemon(host, host, [*worker, "--work-dir", "work", url]))
        yield url

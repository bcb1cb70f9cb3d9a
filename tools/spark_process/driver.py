"""What spark-submit runs: calls the functions that arrive, until the other end closes."""

import sys
from contextlib import suppress
from multiprocessing.connection import Client

from pyspark.sql import SparkSession


def main() -> None:
    spark = SparkSession.builder.getOrCreate()
    with Client(sys.argv[1]) as pipe, suppress(EOFError):
        while True:
            function, arguments = pipe.recv()
            try:
                pipe.send((None, function(spark, *arguments)))
            except Exception as error:
                pipe.send((f"{type(error).__name__}: {error}", None))
    spark.stop()


if __name__ == "__main__":
    main()

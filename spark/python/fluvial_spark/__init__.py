"""Fluvial's `DeltaTable` for PySpark, with the interface of the package `delta`."""

from fluvial_spark.tables import DeltaTable

__all__ = ["DeltaTable"]

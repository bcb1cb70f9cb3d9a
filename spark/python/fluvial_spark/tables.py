"""Thin twins of the classes in io.fluvial.tables. Their names are those of `delta.tables`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import DataType, StructField, StructType

from fluvial_spark import _java, exceptions  # noqa: F401
from fluvial_spark._java import Expression, Names

__all__ = [
    "DeltaMergeBuilder",
    "DeltaOptimizeBuilder",
    "DeltaTable",
    "DeltaTableBuilder",
    "IdentityGenerator",
]


class _Twin:
    def __init__(self, spark: SparkSession, java: Any) -> None:
        self._spark = spark
        self._java = java

    def _frame(self, java: Any) -> DataFrame:
        return DataFrame(java, self._spark)


class DeltaTable(_Twin):
    """A table. Each call works on its newest version."""

    @classmethod
    def forPath(
        cls, sparkSession: SparkSession, path: str, hadoopConf: Mapping[str, str] | None = None
    ) -> DeltaTable:
        settings = _java.texts("hadoopConf", hadoopConf)
        return cls(sparkSession, _call(sparkSession, "forPath", path, settings))

    @classmethod
    def forName(cls, sparkSession: SparkSession, tableOrViewName: str) -> DeltaTable:
        return cls(sparkSession, _call(sparkSession, "forName", tableOrViewName))

    @classmethod
    def isDeltaTable(cls, sparkSession: SparkSession, identifier: str) -> bool:
        return bool(_call(sparkSession, "isDeltaTable", identifier))

    @classmethod
    def convertToDelta(
        cls,
        sparkSession: SparkSession,
        identifier: str,
        partitionSchema: str | StructType | None = None,
    ) -> DeltaTable:
        partitions = _java.data_type(sparkSession, partitionSchema or StructType())
        return cls(sparkSession, _call(sparkSession, "convertToDelta", identifier, partitions))

    @classmethod
    def create(cls, sparkSession: SparkSession | None = None) -> DeltaTableBuilder:
        return _builder(sparkSession, "create")

    @classmethod
    def createIfNotExists(cls, sparkSession: SparkSession | None = None) -> DeltaTableBuilder:
        return _builder(sparkSession, "createIfNotExists")

    @classmethod
    def replace(cls, sparkSession: SparkSession | None = None) -> DeltaTableBuilder:
        return _builder(sparkSession, "replace")

    @classmethod
    def createOrReplace(cls, sparkSession: SparkSession | None = None) -> DeltaTableBuilder:
        return _builder(sparkSession, "createOrReplace")

    def alias(self, aliasName: str) -> DeltaTable:
        return DeltaTable(self._spark, self._java.alias(aliasName))

    def toDF(self) -> DataFrame:
        return self._frame(self._java.toDF())

    def history(self, limit: int | None = None) -> DataFrame:
        return self._frame(self._java.history() if limit is None else self._java.history(limit))

    def detail(self) -> DataFrame:
        return self._frame(self._java.detail())

    def vacuum(self, retentionHours: float | None = None) -> DataFrame:
        hours = [] if retentionHours is None else [float(retentionHours)]
        return self._frame(self._java.vacuum(*hours))

    def generate(self, mode: str) -> None:
        self._java.generate(mode)

    def delete(self, condition: Expression | None = None) -> None:
        self._java.delete(*_java.optional_condition(condition))

    def update(
        self, condition: Expression | None = None, set: Mapping[str, Expression] | None = None
    ) -> None:
        values = _java.columns(self._spark, "set", set)
        self._java.update(*_java.optional_condition(condition), values)

    def merge(self, source: DataFrame, condition: Expression) -> DeltaMergeBuilder:
        if not isinstance(source, DataFrame):
            raise TypeError(f"source is a {type(source).__name__}. Give a DataFrame.")
        merge = self._java.merge(source._jdf, _java.column("condition", condition))
        return DeltaMergeBuilder(self._spark, merge)

    def optimize(self) -> DeltaOptimizeBuilder:
        return DeltaOptimizeBuilder(self._spark, self._java.optimize())

    def restoreToVersion(self, version: int) -> DataFrame:
        return self._frame(self._java.restoreToVersion(version))

    def restoreToTimestamp(self, timestamp: str) -> DataFrame:
        return self._frame(self._java.restoreToTimestamp(timestamp))

    def upgradeTableProtocol(self, readerVersion: int, writerVersion: int) -> None:
        self._java.upgradeTableProtocol(readerVersion, writerVersion)

    def addFeatureSupport(self, featureName: str) -> None:
        self._java.addFeatureSupport(featureName)

    def dropFeatureSupport(self, featureName: str, truncateHistory: bool | None = None) -> None:
        self._java.dropFeatureSupport(featureName, truncateHistory or False)

    def clone(
        self,
        target: str,
        isShallow: bool = False,
        replace: bool = False,
        properties: Mapping[str, str] | None = None,
    ) -> DeltaTable:
        given = _java.texts("properties", properties)
        return DeltaTable(self._spark, self._java.clone(target, isShallow, replace, given))

    def cloneAtVersion(
        self,
        version: int,
        target: str,
        isShallow: bool = False,
        replace: bool = False,
        properties: Mapping[str, str] | None = None,
    ) -> DeltaTable:
        given = _java.texts("properties", properties)
        return DeltaTable(
            self._spark, self._java.cloneAtVersion(version, target, isShallow, replace, given)
        )

    def cloneAtTimestamp(
        self,
        timestamp: str,
        target: str,
        isShallow: bool = False,
        replace: bool = False,
        properties: Mapping[str, str] | None = None,
    ) -> DeltaTable:
        given = _java.texts("properties", properties)
        return DeltaTable(
            self._spark, self._java.cloneAtTimestamp(timestamp, target, isShallow, replace, given)
        )


class DeltaMergeBuilder(_Twin):
    """A MERGE, clause by clause. Each call gives a new builder."""

    def whenMatchedUpdate(
        self, condition: Expression | None = None, set: Mapping[str, Expression] | None = None
    ) -> DeltaMergeBuilder:
        return self._with(
            "whenMatched", condition, "update", _java.columns(self._spark, "set", set)
        )

    def whenMatchedUpdateAll(self, condition: Expression | None = None) -> DeltaMergeBuilder:
        return self._with("whenMatched", condition, "updateAll")

    def whenMatchedDelete(self, condition: Expression | None = None) -> DeltaMergeBuilder:
        return self._with("whenMatched", condition, "delete")

    def whenNotMatchedInsert(
        self, condition: Expression | None = None, values: Mapping[str, Expression] | None = None
    ) -> DeltaMergeBuilder:
        return self._with(
            "whenNotMatched", condition, "insert", _java.columns(self._spark, "values", values)
        )

    def whenNotMatchedInsertAll(self, condition: Expression | None = None) -> DeltaMergeBuilder:
        return self._with("whenNotMatched", condition, "insertAll")

    def whenNotMatchedBySourceUpdate(
        self, condition: Expression | None = None, set: Mapping[str, Expression] | None = None
    ) -> DeltaMergeBuilder:
        return self._with(
            "whenNotMatchedBySource", condition, "update", _java.columns(self._spark, "set", set)
        )

    def whenNotMatchedBySourceDelete(
        self, condition: Expression | None = None
    ) -> DeltaMergeBuilder:
        return self._with("whenNotMatchedBySource", condition, "delete")

    def withSchemaEvolution(self) -> DeltaMergeBuilder:
        return DeltaMergeBuilder(self._spark, self._java.withSchemaEvolution())

    def execute(self) -> DataFrame:
        return self._frame(self._java.execute())

    def _with(
        self, when: str, condition: Expression | None, action: str, *values: Any
    ) -> DeltaMergeBuilder:
        clause = getattr(self._java, when)(*_java.optional_condition(condition))
        return DeltaMergeBuilder(self._spark, getattr(clause, action)(*values))


class DeltaOptimizeBuilder(_Twin):
    def where(self, partitionFilter: str) -> DeltaOptimizeBuilder:
        self._java.where(partitionFilter)
        return self

    def executeCompaction(self) -> DataFrame:
        return self._frame(self._java.executeCompaction())

    def executeZOrderBy(self, *cols: Names) -> DataFrame:
        return self._frame(self._java.executeZOrderBy(_java.names(self._spark, cols)))


@dataclass
class IdentityGenerator:
    start: int = 1
    step: int = 1


class DeltaTableBuilder(_Twin):
    """A CREATE or REPLACE TABLE. It needs a name, a location or both."""

    def tableName(self, identifier: str) -> DeltaTableBuilder:
        self._java.tableName(identifier)
        return self

    def location(self, location: str) -> DeltaTableBuilder:
        self._java.location(location)
        return self

    def comment(self, comment: str) -> DeltaTableBuilder:
        self._java.comment(comment)
        return self

    def addColumn(
        self,
        colName: str,
        dataType: str | DataType,
        nullable: bool = True,
        generatedAlwaysAs: str | IdentityGenerator | None = None,
        generatedByDefaultAs: IdentityGenerator | None = None,
        comment: str | None = None,
    ) -> DeltaTableBuilder:
        if generatedAlwaysAs is not None and generatedByDefaultAs is not None:
            raise ValueError("Give generatedAlwaysAs or generatedByDefaultAs, and not both.")
        column = _call(self._spark, "columnBuilder", colName)
        column.dataType(_java.data_type(self._spark, dataType)).nullable(nullable)
        if isinstance(generatedAlwaysAs, IdentityGenerator):
            column.generatedAlwaysAsIdentity(generatedAlwaysAs.start, generatedAlwaysAs.step)
        elif generatedAlwaysAs is not None:
            column.generatedAlwaysAs(generatedAlwaysAs)
        elif generatedByDefaultAs is not None:
            column.generatedByDefaultAsIdentity(
                generatedByDefaultAs.start, generatedByDefaultAs.step
            )
        if comment is not None:
            column.comment(comment)
        self._java.addColumn(column.build())
        return self

    def addColumns(self, cols: StructType | Iterable[StructField]) -> DeltaTableBuilder:
        self._java.addColumns(_java.data_type(self._spark, StructType(list(cols))))
        return self

    def partitionedBy(self, *cols: Names) -> DeltaTableBuilder:
        self._java.partitionedBy(_java.names(self._spark, cols))
        return self

    def clusterBy(self, *cols: Names) -> DeltaTableBuilder:
        self._java.clusterBy(_java.names(self._spark, cols))
        return self

    def property(self, key: str, value: str) -> DeltaTableBuilder:
        self._java.property(key, value)
        return self

    def execute(self) -> DeltaTable:
        return DeltaTable(self._spark, self._java.execute())


def _call(spark: SparkSession, method: str, *arguments: object) -> Any:
    return getattr(_java.table_class(spark), method)(spark._jsparkSession, *arguments)


def _builder(spark: SparkSession | None, method: str) -> DeltaTableBuilder:
    spark = spark or SparkSession.active()
    return DeltaTableBuilder(spark, _call(spark, method))

package io.fluvial.internal.catalog;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.fluvial.internal.engine.Commit;
import io.fluvial.internal.engine.Engine;
import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.read.Caches;
import io.fluvial.internal.sql.SessionZone;
import io.fluvial.internal.sql.SqlText;
import io.fluvial.internal.table.CommitOptions;
import io.fluvial.internal.table.FluvialTable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.catalog.TableChange;
import org.apache.spark.sql.connector.catalog.TableChange.AddColumn;
import org.apache.spark.sql.connector.catalog.TableChange.ColumnChange;
import org.apache.spark.sql.connector.catalog.TableChange.ColumnPosition;
import org.apache.spark.sql.connector.catalog.TableChange.DeleteColumn;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** ALTER TABLE: Spark's changes as the engine's, for spark/native/definition_calls.cc. */
public final class Alterations {
  private final SparkSession spark;
  private final StructType schema;
  private final ArrayNode steps = JsonNodeFactory.instance.arrayNode();

  private Alterations(FluvialTable table) {
    spark = table.spark();
    schema = table.snapshot().schema();
  }

  /** All of them in one commit, or none. */
  public static void commit(FluvialTable table, TableChange... changes) {
    Alterations alterations = new Alterations(table);
    alterations.keepingReplacedColumns(List.of(changes)).forEach(alterations::add);
    Commit.of(Engine.call(
        "table.alter", "table", table.log().handle(), "changes", alterations.steps, "transaction",
        CommitOptions.plain(table.spark())));
    Caches.refresh(table.spark(), table.log());
  }

  /** Spark words REPLACE COLUMNS as dropping all and adding some, which would lose the values. */
  private List<TableChange> keepingReplacedColumns(List<TableChange> changes) {
    if (changes.stream().noneMatch(DeleteColumn.class ::isInstance)
        || changes.stream().noneMatch(AddColumn.class ::isInstance)) {
      return changes;
    }
    Set<String> unnamed = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    unnamed.addAll(List.of(schema.fieldNames()));
    List<TableChange> kept = new ArrayList<>();
    ColumnPosition position = ColumnPosition.first();
    for (TableChange change : changes) {
      if (change instanceof AddColumn column) {
        String[] name = column.fieldNames();
        if (unnamed.remove(name[0])) {
          kept.add(TableChange.updateColumnType(name, column.dataType()));
          kept.add(TableChange.updateColumnNullability(name, column.isNullable()));
          if (column.comment() != null) {
            kept.add(TableChange.updateColumnComment(name, column.comment()));
          }
        } else {
          kept.add(column);
        }
        kept.add(TableChange.updateColumnPosition(name, position));
        position = ColumnPosition.after(name[0]);
      }
    }
    unnamed.forEach(name -> kept.add(TableChange.deleteColumn(new String[] {name}, false)));
    return kept;
  }

  private void add(TableChange change) {
    if (change instanceof ColumnChange column) {
      addColumnChange(column);
    } else if (change instanceof TableChange.SetProperty set) {
      addProperty(set.property(), set.value());
    } else if (change instanceof TableChange.RemoveProperty remove) {
      addProperty(remove.property(), null);
    } else if (change instanceof TableChange.ClusterBy cluster) {
      Definitions.paths(cluster.clusteringColumns())
          .forEach(step("clusterBy").putArray("columns")::add);
    } else if (change instanceof TableChange.AddConstraint add) {
      String condition = Definitions.conditionOf(add.constraint());
      step("addConstraint")
          .put("name", add.constraint().name())
          .put("condition", SessionZone.stored(spark, condition, schema, DataTypes.BooleanType));
    } else if (change instanceof TableChange.DropConstraint drop) {
      step("dropConstraint").put("name", drop.name()).put("ifExists", drop.ifExists());
    } else {
      throw unsupported(change);
    }
  }

  /** Null unsets it. */
  private void addProperty(String key, String value) {
    if (key.equals(TableCatalog.PROP_COMMENT)) {
      step("setComment").put("comment", value == null || value.isEmpty() ? null : value);
    } else if (Definitions.isReserved(key)) {
      throw Errors.unsupported(
          "the %s of this table cannot be changed. Make a new table with CREATE TABLE.", key);
    } else if (value == null) {
      // Spark does not pass IF EXISTS on.
      joinedStep("unsetProperties").put("ifExists", true).withArrayProperty("keys").add(key);
    } else if (Definitions.isStorage(key)) {
      throw Definitions.misplacedStorage(Set.of(key));
    } else {
      joinedStep("setProperties").withObjectProperty("properties").put(key, value);
    }
  }

  private void addColumnChange(ColumnChange change) {
    String column = SqlText.path(List.of(change.fieldNames()));
    if (change instanceof AddColumn add) {
      describe(add, joinedStep("addColumns").withArrayProperty("columns").addObject());
    } else if (change instanceof DeleteColumn drop) {
      joinedStep("dropColumns")
          .put("ifExists", drop.ifExists())
          .withArrayProperty("columns")
          .add(column);
    } else if (change instanceof TableChange.RenameColumn rename) {
      step("renameColumn").put("column", column).put("name", rename.newName());
    } else {
      boolean isSameColumn = steps.path(steps.size() - 1).path("column").asText().equals(column);
      ObjectNode step = isSameColumn ? joinedStep("changeColumn") : step("changeColumn");
      describe(change, step.put("column", column));
    }
  }

  private void describe(AddColumn add, ObjectNode column) {
    List<String> names = List.of(add.fieldNames());
    int last = names.size() - 1;
    column.put("name", names.get(last))
        .put("parent", last == 0 ? null : SqlText.path(names.subList(0, last)))
        .put("type", add.dataType().sql())
        .put("nullable", add.isNullable())
        .put("comment", add.comment())
        .put("default", add.defaultValue() == null ? null : add.defaultValue().getSql());
    describe(add.position(), column);
  }

  private void describe(ColumnChange change, ObjectNode step) {
    if (change instanceof TableChange.UpdateColumnType update) {
      step.put("type", update.newDataType().sql());
    } else if (change instanceof TableChange.UpdateColumnNullability update) {
      step.put("nullable", update.nullable());
    } else if (change instanceof TableChange.UpdateColumnComment update) {
      step.put("comment", update.newComment());
    } else if (change instanceof TableChange.UpdateColumnPosition update) {
      describe(update.position(), step);
    } else if (change instanceof TableChange.UpdateColumnDefaultValue update) {
      String sql = update.newCurrentDefault() == null ? "" : update.newCurrentDefault().getSql();
      if (sql.isEmpty()) {
        step.put("dropsDefault", true);
      } else {
        step.put("default", SessionZone.defaultValue(spark, sql, typeOf(change.fieldNames()[0])));
      }
    } else {
      throw unsupported(change);
    }
  }

  private static void describe(ColumnPosition position, ObjectNode column) {
    if (position != null) {
      column.putObject("position")
          .put("after", position instanceof TableChange.After after ? after.column() : null);
    }
  }

  private DataType typeOf(String column) {
    return Arrays.stream(schema.fields())
        .filter(field -> field.name().equalsIgnoreCase(column))
        .map(StructField::dataType)
        .findFirst()
        .orElse(DataTypes.NullType);
  }

  private ObjectNode step(String kind) {
    return steps.addObject().put("kind", kind);
  }

  /** The last step if it is of this kind, so that the history names one operation. */
  private ObjectNode joinedStep(String kind) {
    return steps.path(steps.size() - 1).path("kind").asText().equals(kind)
        ? (ObjectNode) steps.get(steps.size() - 1)
        : step(kind);
  }

  private static RuntimeException unsupported(TableChange change) {
    return Errors.unsupported(
        "ALTER TABLE cannot make the change %s. Replace the table instead.",
        change.getClass().getSimpleName());
  }
}

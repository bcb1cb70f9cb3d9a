package io.fluvial.internal.rows;

import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.read.Scans;
import io.fluvial.internal.table.FluvialTable;
import io.fluvial.internal.table.Scala;
import io.fluvial.internal.table.Snapshot;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.SubqueryAlias;
import org.apache.spark.sql.catalyst.plans.logical.View;
import org.apache.spark.sql.catalyst.util.CharVarcharUtils;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import scala.Option;

/** The table that a statement changes, at the version that it works on. */
final class Target {
  private final FluvialTable table;
  private final List<Attribute> columns = new ArrayList<>();
  private final Attribute fileNumber = Trees.attribute("(file)", DataTypes.LongType);
  private final Attribute position = Trees.attribute("(position)", DataTypes.LongType);
  private final Attribute rowId = Trees.attribute("(row id)", DataTypes.LongType);
  private final LogicalPlan rows;

  /** {@code plan} is analysed, and {@link #isFluvial}. */
  Target(LogicalPlan plan, Queries queries) {
    FluvialTable given = (FluvialTable) relationOf(plan).table();
    table = new FluvialTable(
        queries.spark(), given.name(), given.pinForChange(queries.scope()), false, false,
        given.catalogProperties());
    // With an option of its own, no cached plan can stand in for the scan.
    DataSourceV2Relation relation =
        DataSourceV2Relation
            .create(
                table, Option.empty(), Option.empty(),
                new CaseInsensitiveStringMap(Map.of("statement", UUID.randomUUID().toString())),
                Option.empty())
            .withMetadataColumns();
    List<Attribute> known = Trees.columnsOf(plan);
    List<NamedExpression> read = new ArrayList<>();
    for (Attribute stored : Trees.columnsOf(relation).subList(0, snapshot().schema().size())) {
      // A DataFrame's Column names its attribute by id. The table may have changed since.
      Attribute column = stored.newInstance().withQualifier(known.get(0).qualifier());
      for (Attribute each : known) {
        if (each.name().equals(stored.name()) && each.dataType().sameType(stored.dataType())) {
          column = column.withExprId(each.exprId());
        }
      }
      columns.add(column);
      read.add(Trees.standingFor(stored, column));
    }
    read.add(Trees.standingFor(relation.getMetadataAttributeByName(Scans.FILE_NUMBER), fileNumber));
    read.add(Trees.standingFor(relation.getMetadataAttributeByName(Scans.POSITION), position));
    Option<AttributeReference> tracked = relation.getMetadataAttributeByNameOpt(Scans.ROW_ID);
    read.add(Trees.standingFor(
        tracked.isDefined() ? tracked.get() : Trees.nullOf(DataTypes.LongType), rowId));
    rows = Trees.project(read, relation);
  }

  /** Whether it is such a table, or a temporary view that only passes one on. */
  static boolean isFluvial(LogicalPlan plan) {
    return plan.resolved() && relationOf(plan) != null;
  }

  /** For what is not {@link #isFluvial}. Spark's own refusal calls itself an internal error. */
  static void refuseViewOfPart(LogicalPlan plan) {
    if (plan.resolved() && plan.collectLeaves().forall(leaf -> relationOf(leaf) != null)) {
      throw Errors.unsupported(
          "cannot change a table through a view that does more than select all its rows and "
          + "columns. Name the table itself.");
    }
  }

  static String nameOf(LogicalPlan plan) {
    return relationOf(plan).table().name();
  }

  Snapshot snapshot() {
    return table.snapshot();
  }

  /** With the qualifier by which the statement knows the table. */
  List<Attribute> columns() {
    return columns;
  }

  Attribute fileNumber() {
    return fileNumber;
  }

  Attribute position() {
    return position;
  }

  /** Null in a table that does not track rows. */
  Attribute rowId() {
    return rowId;
  }

  /** Has all the attributes above. */
  LogicalPlan rows() {
    return rows;
  }

  private static DataSourceV2Relation relationOf(LogicalPlan plan) {
    if (plan instanceof DataSourceV2Relation relation) {
      return relation.table() instanceof FluvialTable ? relation : null;
    }
    boolean passesOn = plan instanceof SubqueryAlias
        || (plan instanceof View view && view.isTempView())
        || (plan instanceof Project project && selectsAll(project));
    return passesOn ? relationOf(plan.children().head()) : null;
  }

  private static boolean selectsAll(Project project) {
    List<NamedExpression> selected = Scala.toJava(project.projectList());
    List<Attribute> columns = Trees.columnsOf(project.child());
    return selected.size() == columns.size()
        && columns.stream().allMatch(
            column
            -> selected.stream().anyMatch(
                each
                -> each.name().equalsIgnoreCase(column.name())
                    && isJust((Expression) each, column.withMetadata(each.metadata()))));
  }

  /** A view casts each column to its own type, and Spark pads CHAR columns. */
  private static boolean isJust(Expression value, Attribute column) {
    if (value instanceof Alias
        || (value instanceof Cast && value.dataType().sameType(column.dataType()))) {
      return isJust(value.children().head(), column);
    }
    return value.semanticEquals(column)
        || value.semanticEquals(CharVarcharUtils.addPaddingForScan(column));
  }
}

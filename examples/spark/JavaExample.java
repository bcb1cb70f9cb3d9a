import static org.apache.spark.sql.functions.col;

import io.fluvial.exceptions.TableExistsException;
import io.fluvial.tables.DeltaTable;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Run it as: spark-submit --jars JAR --class JavaExample example.jar FOLDER */
public final class JavaExample {
  private JavaExample() {}

  public static void main(String[] arguments) {
    SparkSession spark = SparkSession.builder().getOrCreate();
    String path = arguments[0] + "/stock";
    DeltaTable stock = DeltaTable.create(spark)
                           .location(path)
                           .addColumn("item", "STRING", false)
                           .addColumn("qty", "INT")
                           .execute();
    spark.sql("VALUES ('tea', 5), ('jam', 1) AS rows(item, qty)")
        .write()
        .format("fluvial")
        .mode("append")
        .save(path);

    Dataset<Row> deliveries = spark.sql("VALUES ('tea', 2), ('oil', 4) AS rows(item, qty)");
    stock.as("t")
        .merge(deliveries.as("s"), "t.item = s.item")
        .whenMatched()
        .updateExpr(Map.of("qty", "t.qty + s.qty"))
        .whenNotMatched()
        .insertAll()
        .execute();
    stock.delete(col("item").equalTo("jam"));

    for (Row row : stock.toDF().orderBy("item").collectAsList()) {
      System.out.println(row.getString(0) + " " + row.getInt(1));
    }
    try {
      deliveries.write().format("fluvial").save(path);
    } catch (TableExistsException refused) {
      System.out.println("versions: " + stock.history().count());
    }
    spark.stop();
  }
}

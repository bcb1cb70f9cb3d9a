import io.fluvial.tables.DeltaTable
import org.apache.spark.sql.SparkSession

/** Run it as: spark-submit --jars JAR --class ScalaExample example.jar FOLDER */
object ScalaExample {
  def main(arguments: Array[String]): Unit = {
    val spark = SparkSession.builder().getOrCreate()
    import spark.implicits._
    val path = s"${arguments(0)}/stock"
    Seq(("tea", 5), ("jam", 1)).toDF("item", "qty").write.format("fluvial").save(path)

    val stock = DeltaTable.forPath(spark, path)
    val deliveries = Seq(("tea", 2), ("oil", 3)).toDF("item", "qty")
    stock.as("t")
      .merge(deliveries.as("s"), $"t.item" === $"s.item")
      .whenMatched.update(Map("qty" -> ($"t.qty" + $"s.qty")))
      .whenNotMatched.insertAll()
      .execute()
    stock.updateExpr(condition = "item = 'oil'", set = Map("qty" -> "qty + 1"))
    stock.delete($"item" === "jam")

    for ((item, qty) <- stock.toDF.as[(String, Int)].collect().sorted) println(s"$item $qty")
    println(s"versions: ${stock.history().count()}")
    spark.stop()
  }
}

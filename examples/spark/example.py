"""Run it as: spark-submit --jars JAR --py-files JAR example.py FOLDER"""

import sys

from pyspark.sql import SparkSession

from fluvial_spark.tables import DeltaTable

spark = SparkSession.builder.getOrCreate()
path, copy = f"{sys.argv[1]}/stock", f"{sys.argv[1]}/copy"
columns = "item STRING, qty INT"
spark.createDataFrame([("tea", 5), ("jam", 1)], columns).write.format("fluvial").save(path)

stock = DeltaTable.forPath(spark, path)
deliveries = spark.createDataFrame([("tea", 2), ("oil", 4)], columns)
(
    stock.alias("t")
    .merge(deliveries.alias("s"), "t.item = s.item")
    .whenMatchedUpdate(set={"qty": "t.qty + s.qty"})
    .whenNotMatchedInsertAll()
    .execute()
)
stock.delete('item = "jam"')

(
    spark.readStream.format("fluvial")
    .load(path)
    .writeStream.format("fluvial")
    .option("checkpointLocation", f"{copy}/_checkpoint")
    .trigger(availableNow=True)
    .start(copy)
    .awaitTermination()
)
for row in spark.read.format("fluvial").load(copy).orderBy("item").collect():
    print(row.item, row.qty)
print("versions:", stock.history().count())

<!-- Delta Spark's jars, which `./run test spark` fetches. Nothing is built from this file. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>fluvial</groupId>
  <artifactId>spark-test-peer</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>io.delta</groupId>
      <artifactId>delta-spark_4.1_2.13</artifactId>
      <version>4.4.0</version>
    </dependency>
  </dependencies>
  <build>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.7.0</version>
        <configuration>
          <!-- Spark has the other libraries, and needs its own versions of them. -->
          <includeGroupIds>io.delta,io.unitycatalog</includeGroupIds>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>

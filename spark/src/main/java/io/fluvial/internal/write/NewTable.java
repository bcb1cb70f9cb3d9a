package io.fluvial.internal.write;

import java.util.List;
import java.util.Map;

/**
 * The engine's CreateOptions.
 *
 * @param schemaJson as the log writes it, with the metadata of defaults, generation and identity
 * @param clusterBy columns as SQL writes them
 * @param constraints conditions by name, as the engine's users write them
 * @param comment may be null
 */
public record NewTable(
    Statement statement, String schemaJson, List<String> partitionBy, List<String> clusterBy,
    Map<String, String> properties, Map<String, String> constraints, String comment) {
  public enum Statement {
    CREATE,
    CREATE_IF_NOT_EXISTS,
    CREATE_OR_REPLACE,
    REPLACE;

    public boolean replaces() {
      return this == CREATE_OR_REPLACE || this == REPLACE;
    }
  }
}

package io.fluvial.internal.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * One of the statements that Delta adds to Spark's, recognised by its first words. The engine
 * parses the rest.
 *
 * @param source null unless it is a clone
 */
record DeltaStatement(Tokens tokens, Kind kind, Name target, Name source) {
  enum Kind { HISTORY, DETAIL, VACUUM, OPTIMIZE, REORG, RESTORE, CONVERT, CLONE, GENERATE, ALTER }

  /**
   * A table in the statement, by the indices of its tokens.
   *
   * @param parts none for a path in quotes
   */
  record Name(int start, int end, List<String> parts) {
    private static Optional<Name> at(Tokens tokens, int start) {
      if (tokens.isString(start)) {
        return Optional.of(new Name(start, start + 1, List.of()));
      }
      List<String> parts = new ArrayList<>();
      for (int index = start; tokens.isName(index); index += 2) {
        parts.add(tokens.name(index));
        if (!tokens.is(index + 1, ".")) {
          return Optional.of(new Name(start, index + 1, parts));
        }
      }
      return Optional.empty();
    }
  }

  private static final List<String> CREATIONS = List.of(
      "CREATE TABLE IF NOT EXISTS", "CREATE OR REPLACE TABLE", "CREATE TABLE", "REPLACE TABLE");

  /** Any ALTER TABLE counts: see {@link #isDeltasAlone}. */
  static Optional<DeltaStatement> of(Tokens tokens) {
    if (tokens.is(0, "DESCRIBE") || tokens.is(0, "DESC")) {
      return on(tokens, Kind.HISTORY, 1, "HISTORY").or(() -> on(tokens, Kind.DETAIL, 1, "DETAIL"));
    }
    return on(tokens, Kind.VACUUM, 0, "VACUUM")
        .or(() -> on(tokens, Kind.OPTIMIZE, 0, "OPTIMIZE"))
        .or(() -> on(tokens, Kind.REORG, 0, "REORG TABLE"))
        .or(() -> on(tokens, Kind.REORG, 0, "REORG"))
        .or(() -> on(tokens, Kind.RESTORE, 0, "RESTORE TABLE"))
        .or(() -> on(tokens, Kind.RESTORE, 0, "RESTORE"))
        .or(() -> on(tokens, Kind.CONVERT, 0, "CONVERT TO DELTA"))
        .or(() -> on(tokens, Kind.GENERATE, 0, "GENERATE " + tokens.text(1) + " FOR TABLE"))
        .or(() -> on(tokens, Kind.ALTER, 0, "ALTER TABLE"))
        .or(() -> cloning(tokens));
  }

  /** Whether Spark's own grammar has no such statement. */
  boolean isDeltasAlone() {
    int size = tokens.size();
    return switch (kind) {
      // Spark describes a column of a table called history by DESCRIBE history x, but Delta wins.
      case HISTORY, DETAIL -> target.end == size || tokens.is(target.end, "LIMIT");
      case ALTER ->
        tokens.is(target.end, "DROP FEATURE")
            || (tokens.is(size - 2, "SYNC IDENTITY")
                && (tokens.is(target.end, "ALTER") || tokens.is(target.end, "CHANGE")));
      default -> true;
    };
  }

  /** The index of the string after a clone's LOCATION, if it has one. */
  Optional<Integer> location() {
    int string = tokens.size() - 1;
    boolean isGiven = kind == Kind.CLONE && string > source.end && tokens.isString(string)
        && tokens.is(string - 1, "LOCATION");
    return isGiven ? Optional.of(string) : Optional.empty();
  }

  private static Optional<DeltaStatement> on(Tokens tokens, Kind kind, int index, String phrase) {
    if (!tokens.is(index, phrase)) {
      return Optional.empty();
    }
    return Name.at(tokens, tokens.skip(index, phrase))
        .map(target -> new DeltaStatement(tokens, kind, target, null));
  }

  private static Optional<DeltaStatement> cloning(Tokens tokens) {
    return CREATIONS.stream()
        .filter(phrase -> tokens.is(0, phrase))
        .findFirst()
        .flatMap(phrase -> Name.at(tokens, tokens.skip(0, phrase)))
        .flatMap(target -> {
          // The engine refuses a deep one by name.
          int clone = tokens.skip(tokens.skip(target.end, "SHALLOW"), "DEEP");
          return tokens.is(clone, "CLONE")
              ? Name.at(tokens, clone + 1)
                    .map(source -> new DeltaStatement(tokens, Kind.CLONE, target, source))
              : Optional.empty();
        });
  }
}

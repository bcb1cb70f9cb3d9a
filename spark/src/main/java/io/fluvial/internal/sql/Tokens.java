package io.fluvial.internal.sql;

import java.util.ArrayList;
import java.util.List;
import org.antlr.v4.runtime.CharStreams;
import org.antlr.v4.runtime.Token;
import org.apache.spark.sql.catalyst.parser.SqlBaseLexer;
import org.apache.spark.sql.catalyst.parser.UpperCaseCharStream;

/** Some SQL as Spark's lexer cuts it, without comments. It is read only as far as it is asked. */
final class Tokens {
  private final SqlBaseLexer lexer;
  private final boolean quotesNames;
  private final List<Token> tokens = new ArrayList<>();

  /** {@code quotesNames} is whether "x" is a name, and not a string. */
  Tokens(String text, boolean quotesNames) {
    this.quotesNames = quotesNames;
    lexer = new SqlBaseLexer(new UpperCaseCharStream(CharStreams.fromString(text)));
    lexer.removeErrorListeners();
  }

  /** The number of tokens before any final semicolons. */
  int size() {
    int size = 0;
    while (!isEnd(size)) {
      size++;
    }
    while (size > 0 && is(size - 1, ";")) {
      size--;
    }
    return size;
  }

  boolean hasUnclosedComment() {
    size();
    return lexer.has_unclosed_bracketed_comment;
  }

  String text(int index) {
    return isEnd(index) ? "" : at(index).getText();
  }

  /** Whether these keywords or symbols, with a space between each two, start there. */
  boolean is(int index, String phrase) {
    for (String word : phrase.split(" ")) {
      if (!text(index++).equalsIgnoreCase(word)) {
        return false;
      }
    }
    return true;
  }

  /** The index after the phrase if it starts there, and otherwise the same index. */
  int skip(int index, String phrase) {
    return is(index, phrase) ? index + phrase.split(" ").length : index;
  }

  /** Where the first of the phrases starts outside brackets, or else {@link #size}. */
  int find(int index, String... phrases) {
    int size = size();
    for (int depth = 0; index < size; index++) {
      for (String phrase : phrases) {
        if (depth == 0 && is(index, phrase)) {
          return index;
        }
      }
      depth += is(index, "(") ? 1 : is(index, ")") ? -1 : 0;
    }
    return size;
  }

  boolean isString(int index) {
    int type = at(index).getType();
    return type == SqlBaseLexer.STRING_LITERAL
        || (type == SqlBaseLexer.DOUBLEQUOTED_STRING && !quotesNames);
  }

  boolean isName(int index) {
    return isQuotedName(index) || at(index).getType() == SqlBaseLexer.IDENTIFIER
        || text(index).matches("\\w+");
  }

  boolean isQuotedName(int index) {
    int type = at(index).getType();
    return type == SqlBaseLexer.BACKQUOTED_IDENTIFIER
        || (type == SqlBaseLexer.DOUBLEQUOTED_STRING && quotesNames);
  }

  /** Without its quotes. */
  String name(int index) {
    String text = text(index);
    if (!isQuotedName(index)) {
      return text;
    }
    String quote = text.substring(0, 1);
    return text.substring(1, text.length() - 1).replace(quote + quote, quote);
  }

  /** The tokens from one index up to another, with a space wherever anything lay between. */
  String text(int from, int to) {
    StringBuilder text = new StringBuilder();
    for (int index = from; index < to; index++) {
      text.append(index > from ? gapBefore(index) : "").append(text(index));
    }
    return text.toString();
  }

  String gapBefore(int index) {
    return index > 0 && at(index - 1).getStopIndex() + 1 < start(index) ? " " : "";
  }

  /** In code points, as a parsed expression's origin counts. */
  int start(int index) {
    return at(index).getStartIndex();
  }

  private boolean isEnd(int index) {
    return at(index).getType() == Token.EOF;
  }

  private Token at(int index) {
    while (tokens.size() <= index) {
      Token token = lexer.nextToken();
      if (token.getChannel() == Token.DEFAULT_CHANNEL) {
        tokens.add(token);
      }
    }
    return tokens.get(index);
  }
}

package io.fluvial.internal.storage;

import io.fluvial.internal.engine.Errors;
import java.net.URI;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.hadoop.fs.Path;

/**
 * A path as Hadoop would qualify it, in one spelling, found without loading any file system.
 *
 * @param path absolute, with nothing escaped
 */
record Address(String scheme, String authority, String path) {
  private static final String HDFS_PORT = ":8020";
  private static final Pattern PASSWORD = Pattern.compile("^[^/]+://[^/@]*:(?!\\d+/)[^@]*@");
  private static final Pattern NEEDS_ESCAPE = Pattern.compile("[\\x00-\\x20%?#]");
  private static final Pattern ESCAPE = Pattern.compile("%(\\p{XDigit}{2})");

  static Address of(String text, HadoopSettings hadoop) {
    URI given = parse(text);
    String scheme = schemeOf(given);
    String authority = Objects.toString(given.getAuthority(), "");
    if (authority.isEmpty() ? !scheme.equals("file") : scheme.isEmpty()) {
      URI usual = hadoop.defaultFileSystem();
      scheme = scheme.isEmpty() ? schemeOf(usual) : scheme;
      if (authority.isEmpty() && scheme.equals(schemeOf(usual))) {
        authority = Objects.toString(usual.getAuthority(), "");
      }
    }
    String path = given.getPath();
    if (!path.startsWith("/") && given.getAuthority() == null) {
      path = workingFolder(scheme, hadoop) + "/" + path;
    }
    // The parent of the root is the root.
    path = new Path(null, null, "/" + path).toUri().getPath().replaceFirst("^(/\\.\\.)+(/|$)", "/");
    path = path.length() > 1 ? path.replaceFirst("/$", "") : path;
    if (scheme.equals("s3") || scheme.equals("s3n")) {
      S3Settings.refuseEmrfs(hadoop);
      scheme = "s3a";
    }
    return new Address(scheme, canonicalAuthority(scheme, authority, text, hadoop), path);
  }

  /** Without a container before it or a port after it. */
  String host() {
    return authority.substring(authority.indexOf('@') + 1).replaceFirst(":\\d+$", "");
  }

  String engineUri() {
    if (scheme.equals("file")) {
      return path;
    }
    String escaped = NEEDS_ESCAPE.matcher(path).replaceAll(
        found -> "%%%02X".formatted((int) found.group().charAt(0)));
    return scheme + "://" + authority + escaped;
  }

  static String hadoopPathOf(String engineUri) {
    if (engineUri.startsWith("/")) {
      return "file:" + engineUri;
    }
    return ESCAPE.matcher(engineUri).replaceAll(
        found
        -> Matcher.quoteReplacement(Character.toString(Integer.parseInt(found.group(1), 16))));
  }

  /** A name service has no port, and a name node always has one. */
  static String canonicalNameNode(String authority, HadoopSettings hadoop) {
    String host = authority.replaceFirst(HDFS_PORT + "$", "");
    if (HdfsSettings.isNameService(host, hadoop)) {
      return host;
    }
    return host.toLowerCase(Locale.ROOT) + (host.matches(".*:\\d+") ? "" : HDFS_PORT);
  }

  private static URI parse(String text) {
    if (text == null || text.isEmpty()) {
      throw Errors.invalid("no path was given for the table. Give one, as in load(path).");
    }
    if (PASSWORD.matcher(text).find()) {
      throw Errors.invalid(
          "the table's path holds a password. Give credentials in Hadoop's configuration.");
    }
    try {
      return new Path(text).toUri();
    } catch (IllegalArgumentException notAPath) {
      throw Errors.invalid(
          "'%s' is no path. Write /PATH or SCHEME://NAME/PATH, and ./ before a first name that "
              + "has a colon.",
          text);
    }
  }

  private static String schemeOf(URI uri) {
    return Objects.toString(uri.getScheme(), "").toLowerCase(Locale.ROOT);
  }

  private static String workingFolder(String scheme, HadoopSettings hadoop) {
    if (scheme.equals("file")) {
      return System.getProperty("user.dir");
    }
    String homes =
        scheme.equals("hdfs") ? hadoop.text("dfs.user.home.dir.prefix").orElse("/user") : "/user";
    return homes + "/" + HadoopSettings.currentUser().getShortUserName();
  }

  private static String canonicalAuthority(
      String scheme, String authority, String text, HadoopSettings hadoop) {
    if (scheme.equals("file")) {
      if (!authority.isEmpty() && !authority.equalsIgnoreCase("localhost")) {
        throw Errors.invalid(
            "'%s' names the host %s. For a local path, write file:///PATH.", text, authority);
      }
      return "";
    }
    if (authority.isEmpty() && scheme.matches("s3a|abfss?|wasbs?|(s?web)?hdfs")) {
      throw Errors.invalid(
          "'%s' names no bucket, container or host, and fs.defaultFS has none for it. Write "
              + "%s://NAME/PATH.",
          text, scheme);
    }
    if (scheme.equals("hdfs")) {
      return canonicalNameNode(authority, hadoop);
    }
    return scheme.matches("abfss?|wasbs?") ? authority.toLowerCase(Locale.ROOT) : authority;
  }
}

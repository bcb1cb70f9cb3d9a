package io.fluvial.internal.engine;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.UserPrincipal;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import org.apache.spark.SparkEnv;

/**
 * Loads the engine into this class loader.
 *
 * <p>Java lets only one loader have a file, so each unpacks the libraries into a private folder.
 * That is deleted as soon as they are loaded, since Linux keeps what is mapped.
 */
final class NativeLibrary {
  private static final String RESOURCES = "/META-INF/native/linux-x86_64/";
  private static final String ENGINE = "libfluvial_jni.so";
  private static final String FOLDER_PREFIX = "fluvial-native-";
  /** Where to unpack: a setting of Spark's, or else a system property. */
  private static final String PARENT_SETTING = "spark.fluvial.nativeDirectory";
  /**
   * A system property that names a folder with libraries to load as they are, such as a build's.
   */
  private static final String UNPACKED_PROPERTY = "fluvial.native.path";
  /** A folder is in use for a second or so. */
  private static final Duration ABANDONED_AFTER = Duration.ofHours(1);
  private static final int COPY_BYTES = 1 << 20;

  private static volatile boolean isLoaded;

  private NativeLibrary() {}

  static void load() {
    if (!isLoaded) {
      loadOnce();
    }
  }

  private static synchronized void loadOnce() {
    if (isLoaded) {
      return;
    }
    Platform.requireSupported();
    String unpacked = System.getProperty(UNPACKED_PROPERTY);
    if (unpacked != null) {
      System.load(Path.of(unpacked, ENGINE).toAbsolutePath().toString());
    } else {
      unpackAndLoad(parentFolder());
    }
    isLoaded = true;
  }

  private static Path parentFolder() {
    String usual = System.getProperty(PARENT_SETTING, System.getProperty("java.io.tmpdir"));
    SparkEnv spark = SparkEnv.get();
    return Path.of(spark == null ? usual : spark.conf().get(PARENT_SETTING, usual))
        .toAbsolutePath();
  }

  private static void unpackAndLoad(Path parent) {
    Path folder = null;
    try {
      List<String> names;
      try (InputStream index = open("index")) {
        names = new String(index.readAllBytes(), UTF_8).lines().toList();
      }
      folder = Files.createTempDirectory(parent, FOLDER_PREFIX); // For its owner alone.
      deleteAbandoned(parent, Files.getOwner(folder));
      unpackAll(names, folder);
      System.load(folder.resolve(ENGINE).toString());
    } catch (IOException error) {
      throw Errors.invalid(
          "cannot unpack Fluvial's libraries into %s (%s). Set %s to a folder with 200 MB free.",
          parent, error, PARENT_SETTING);
    } catch (UnsatisfiedLinkError error) {
      throw Errors.unsupported(
          "cannot load Fluvial's libraries (%s). They need a glibc as new as that of the system "
              + "that built them. If %s is mounted noexec, set %s to another folder.",
          error.getMessage(), parent, PARENT_SETTING);
    } finally {
      if (folder != null) {
        delete(folder);
      }
    }
  }

  private static InputStream open(String name) {
    InputStream content = NativeLibrary.class.getResourceAsStream(RESOURCES + name);
    if (content == null) {
      throw Errors.unsupported(
          "this jar of Fluvial lacks %s. Use the one that ./run package makes, and keep that "
              + "folder when shading it.",
          RESOURCES + name);
    }
    return content;
  }

  /** Nothing is still being written when this returns or throws. */
  private static void unpackAll(List<String> names, Path folder) throws IOException {
    List<IOException> errors =
        names.parallelStream().map(name -> unpack(name, folder)).filter(Objects::nonNull).toList();
    if (!errors.isEmpty()) {
      throw errors.get(0);
    }
  }

  /** Null if all went well. */
  private static IOException unpack(String name, Path folder) {
    try (InputStream content = open(name);
         OutputStream file = Files.newOutputStream(folder.resolve(name))) {
      byte[] buffer = new byte[COPY_BYTES];
      for (int count; (count = content.readNBytes(buffer, 0, buffer.length)) > 0;) {
        file.write(buffer, 0, count);
      }
      return null;
    } catch (IOException error) {
      return error;
    }
  }

  /** Those of processes that were killed while they unpacked. */
  private static void deleteAbandoned(Path parent, UserPrincipal owner) {
    Instant limit = Instant.now().minus(ABANDONED_AFTER);
    try (DirectoryStream<Path> folders = Files.newDirectoryStream(parent, FOLDER_PREFIX + "*")) {
      for (Path folder : folders) {
        if (folder.getFileName().toString().matches(FOLDER_PREFIX + "\\d+")
            && Files.isDirectory(folder, NOFOLLOW_LINKS)
            && Files.getOwner(folder, NOFOLLOW_LINKS).equals(owner)
            && Files.getLastModifiedTime(folder).toInstant().isBefore(limit)) {
          delete(folder);
        }
      }
    } catch (IOException | DirectoryIteratorException error) {
      // Another process is tidying too.
    }
  }

  private static void delete(Path folder) {
    try (DirectoryStream<Path> files = Files.newDirectoryStream(folder)) {
      for (Path file : files) {
        Files.deleteIfExists(file);
      }
      Files.delete(folder);
    } catch (IOException | DirectoryIteratorException error) {
      // NFS keeps a file that is mapped. A later process tries again.
    }
  }
}

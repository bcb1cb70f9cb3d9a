package io.fluvial.internal.table;

import com.fasterxml.jackson.databind.JsonNode;
import io.fluvial.exceptions.TableNotFoundException;
import io.fluvial.internal.engine.Engine;
import io.fluvial.internal.engine.Handle;
import io.fluvial.internal.storage.TableLocation;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.spark.sql.classic.SparkSession;

/** The engine's Table, on the driver. It makes a new snapshot cost only the newer commits. */
public final class Log {
  private static final int REMEMBERED_TABLES = 64;
  private static final Map<List<?>, Log> RECENT = new LinkedHashMap<>(16, 0.75f, true);

  private final TableLocation location;
  private final Handle handle;
  private volatile Snapshot newest;

  public Log(TableLocation location, Handle handle) {
    this.location = location;
    this.handle = handle;
  }

  /** Reads nothing yet. */
  public static Log at(SparkSession spark, TableLocation location) {
    Resources resources = Resources.ofDriver(spark);
    Supplier<JsonNode> open =
        () -> Engine.call("table.open", "location", location, "resources", resources);
    return remembered(
        List.of(location, resources), () -> new Log(location, new Handle(open.get())));
  }

  /** The one that was last opened for this key, if that was not long ago. */
  public static Log remembered(List<?> key, Supplier<Log> open) {
    synchronized (RECENT) {
      Log log = RECENT.computeIfAbsent(key, absent -> open.get());
      if (RECENT.size() > REMEMBERED_TABLES) {
        RECENT.remove(RECENT.keySet().iterator().next());
      }
      return log;
    }
  }

  public TableLocation location() {
    return location;
  }

  /** A request's "table". */
  public Handle handle() {
    return handle;
  }

  public boolean exists() {
    return Engine.call("table.exists", "table", handle).asBoolean();
  }

  public Snapshot latest() {
    Snapshot known = newest;
    JsonNode reply = Engine.call(
        "table.snapshot", "table", handle, "known", known == null ? null : known.handle());
    Snapshot latest = reply.isNull() ? known : new Snapshot(this, reply);
    newest = latest;
    return latest;
  }

  public Optional<Snapshot> latestIfExists() {
    try {
      return Optional.of(latest());
    } catch (TableNotFoundException missing) {
      return Optional.empty();
    }
  }

  public Snapshot atVersion(long version) {
    return new Snapshot(this, Engine.call("table.snapshot", "table", handle, "version", version));
  }

  public Snapshot atMillis(long millis) {
    return new Snapshot(this, Engine.call("table.snapshot", "table", handle, "millis", millis));
  }
}

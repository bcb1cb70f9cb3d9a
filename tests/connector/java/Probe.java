import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;

/**
 * Uses the engine of a jar in a bare JVM, with no Spark session: Probe JAR STEP [ARGUMENT...].
 * What it prints is for the test to judge.
 */
public final class Probe {
  private static final Map<String, Object> RESOURCES = Map.of("threads", 2, "memoryBytes", 1 << 27);
  private static final Map<String, Object> PACKING = Map.of(
      "maxPartitionBytes", 1 << 20, "openCostBytes", 1, "minPartitions", 1, "maxPartitions", 1);
  private static final int SMALL_STACK_BYTES = 200 << 10;

  private final Method call;

  /** Each has a class loader of its own. */
  private Probe(String jar) throws Exception {
    URLClassLoader loader = new URLClassLoader(new URL[] {Path.of(jar).toUri().toURL()});
    call = loader.loadClass("io.fluvial.internal.engine.Engine")
               .getMethod("call", String.class, Object[].class);
  }

  public static void main(String[] arguments) throws Exception {
    Probe probe = new Probe(arguments[0]);
    switch (arguments[1]) {
      case "load" -> probe.load();
      case "two-loaders" -> probe.beside(new Probe(arguments[0]), arguments[2]);
      case "small-stack" -> probe.onSmallStack(arguments[2], arguments[3]);
      case "exit" -> probe.exitWhileBusy(arguments[2], arguments[3]);
      default -> throw new IllegalArgumentException(arguments[1]);
    }
  }

  private Object call(String name, Object... members) throws Exception {
    try {
      return call.invoke(null, name, members);
    } catch (InvocationTargetException error) {
      throw new IllegalStateException(error.getCause().toString());
    }
  }

  private Object open(String table) throws Exception {
    Map<String, Object> location = Map.of("uri", table, "storageOptions", Map.of());
    return call("table.open", "location", location, "resources", RESOURCES);
  }

  private String snapshot(String table) throws Exception {
    return call("table.snapshot", "table", open(table)).toString();
  }

  private static List<String> signals() throws Exception {
    return Files.readAllLines(Path.of("/proc/self/status"))
        .stream()
        .filter(line -> line.matches("Sig(Ign|Cgt):.*"))
        .toList();
  }

  private void load() throws Exception {
    System.out.println(signals());
    call("handle.count");
    System.out.println(signals());
    System.out.println(Files.readString(Path.of("/proc/self/maps")));
  }

  private void beside(Probe other, String table) throws Exception {
    FutureTask<String> second = new FutureTask<>(() -> other.snapshot(table));
    new Thread(second).start();
    System.out.println(snapshot(table));
    System.out.println(second.get());
    open(table);
    System.out.println(call("handle.count") + " " + other.call("handle.count"));
  }

  private Object plan(String table, String condition) throws Exception {
    long snapshot = Long.parseLong(snapshot(table).replaceFirst(".*\"handle\":(\\d+).*", "$1"));
    return call(
        "scan.ofSnapshot", "snapshot", snapshot, "condition", condition, "packing", PACKING);
  }

  private void onSmallStack(String table, String condition) throws Exception {
    plan(table, "true"); // So that the small thread need not load classes.
    FutureTask<Object> work = new FutureTask<>(() -> plan(table, condition));
    new Thread(null, work, "small", SMALL_STACK_BYTES).start();
    System.out.println(work.get());
  }

  private void exitWhileBusy(String table, String condition) throws Exception {
    int threads = 8;
    plan(table, condition);
    CountDownLatch busy = new CountDownLatch(threads);
    for (int i = 0; i < threads; i++) {
      FutureTask<Object> work = new FutureTask<>(() -> {
        while (true) {
          busy.countDown();
          plan(table, condition);
        }
      });
      new Thread(work).start();
    }
    busy.await();
    System.exit(7);
  }
}

package io.fluvial.internal.engine;

import com.fasterxml.jackson.annotation.JsonValue;
import com.fasterxml.jackson.databind.JsonNode;
import java.lang.ref.Cleaner;

/** An object of the engine, which lives until this is closed or collected. */
public final class Handle implements AutoCloseable {
  private static final Cleaner CLEANER = Cleaner.create();

  private final long number;
  private final Cleaner.Cleanable cleanable;

  /** Takes over the handle that a call gave. */
  public Handle(JsonNode given) {
    long taken = given.longValue();
    number = taken;
    cleanable = CLEANER.register(this, () -> Engine.call("handle.close", "handle", taken));
  }

  @JsonValue
  long number() {
    return number;
  }

  /** On any thread, any number of times. A call that is using the object ends first. */
  @Override
  public void close() {
    cleanable.clean();
  }
}

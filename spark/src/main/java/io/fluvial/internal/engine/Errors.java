package io.fluvial.internal.engine;

import io.fluvial.exceptions.ChangesUnavailableException;
import io.fluvial.exceptions.CommitStateUnknownException;
import io.fluvial.exceptions.ConcurrentAppendException;
import io.fluvial.exceptions.ConcurrentDeleteDeleteException;
import io.fluvial.exceptions.ConcurrentDeleteReadException;
import io.fluvial.exceptions.ConcurrentTransactionException;
import io.fluvial.exceptions.ConstraintViolationException;
import io.fluvial.exceptions.CorruptTableException;
import io.fluvial.exceptions.DeltaConcurrentModificationException;
import io.fluvial.exceptions.FluvialException;
import io.fluvial.exceptions.MetadataChangedException;
import io.fluvial.exceptions.ProtocolChangedException;
import io.fluvial.exceptions.RowsChangedException;
import io.fluvial.exceptions.SchemaMismatchException;
import io.fluvial.exceptions.StorageException;
import io.fluvial.exceptions.TableExistsException;
import io.fluvial.exceptions.TableNotFoundException;
import io.fluvial.exceptions.TableReplacedException;
import io.fluvial.exceptions.UnsupportedFeatureException;
import io.fluvial.exceptions.VersionNotFoundException;

/** Makes exceptions, by the numbers of include/fluvial/error.h. */
public final class Errors {
  public static final int INVALID_ARGUMENT = 1;
  public static final int INVALID_EXPRESSION = 2;
  public static final int LIMIT_EXCEEDED = 4;
  public static final int CANCELLED = 5;
  public static final int TABLE_NOT_FOUND = 10;
  public static final int TABLE_EXISTS = 11;
  public static final int UNSUPPORTED_FEATURE = 13;
  public static final int TABLE_REPLACED = 15;
  public static final int SCHEMA_CHANGED = 19;
  public static final int INVALID_SCHEMA = 20;
  public static final int SCHEMA_MISMATCH = 21;
  public static final int CONSTRAINT_VIOLATED = 22;
  public static final int METADATA_CHANGED = 34;
  public static final int COMMIT_STATE_UNKNOWN = 40;
  public static final int BUG = 70;

  private Errors() {}

  public static RuntimeException invalid(String format, Object... arguments) {
    return of(INVALID_ARGUMENT, format.formatted(arguments));
  }

  public static RuntimeException unsupported(String format, Object... arguments) {
    return of(UNSUPPORTED_FEATURE, format.formatted(arguments));
  }

  public static RuntimeException of(int code, String message) {
    return switch (code) {
      case 10 -> new TableNotFoundException(code, message);
      case 11 -> new TableExistsException(code, message);
      case 12 -> new VersionNotFoundException(code, message);
      case 13 -> new UnsupportedFeatureException(code, message);
      case 15 -> new TableReplacedException(code, message);
      case 16 -> new ChangesUnavailableException(code, message);
      case 18 -> new RowsChangedException(code, message);
      case 19, 21 -> new SchemaMismatchException(code, message);
      case 22 -> new ConstraintViolationException(code, message);
      case 30 -> new ConcurrentAppendException(code, message);
      case 31 -> new ConcurrentDeleteReadException(code, message);
      case 32 -> new ConcurrentDeleteDeleteException(code, message);
      case 33 -> new ConcurrentTransactionException(code, message);
      case 34 -> new MetadataChangedException(code, message);
      case 35 -> new ProtocolChangedException(code, message);
      case 40 -> new CommitStateUnknownException(code, message);
      case 50, 51, 52 -> new CorruptTableException(code, message);
      case 60, 61, 62, 63, 65, 66, 67 -> new StorageException(code, message);
      case 36 -> new DeltaConcurrentModificationException(code, message);
      default -> new FluvialException(code, message);
    };
  }

  /** Throws a checked exception of Spark's, as Scala code may. Write {@code throw sneaky(e)}. */
  @SuppressWarnings("unchecked")
  public static <T extends Throwable> RuntimeException sneaky(Throwable checked) throws T {
    throw (T) checked;
  }
}

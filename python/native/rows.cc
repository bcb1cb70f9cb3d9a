#include "rows.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <mutex>
#include <set>
#include <string>

#include <arrow/c/abi.h>

#include "capsules.h"

namespace fluvial::python {
namespace {

std::mutex open_rows_mutex;

/// Never destroyed, since other libraries may release their streams while the process exits.
std::set<SharedRows*>& OpenRows() {
  static auto* const rows = new std::set<SharedRows*>();
  return *rows;
}

}  // namespace

class SharedRows {
 public:
  explicit SharedRows(Stream stream) : stream_(std::make_unique<Stream>(std::move(stream))) {
    const std::scoped_lock lock(open_rows_mutex);
    OpenRows().insert(this);
  }

  SharedRows(const SharedRows&) = delete;
  SharedRows& operator=(const SharedRows&) = delete;

  ~SharedRows() {
    // A forked child would wait for ever for the parent's threads.
    if (is_inherited()) std::ignore = stream_.release();
    const std::scoped_lock lock(open_rows_mutex);
    OpenRows().erase(this);
  }

  void GetSchema(ArrowSchema* out) {
    const auto turn = TakeTurn();
    stream_->GetSchema(out);
  }

  /// `reader` tells apart those that hold these rows.
  bool Next(ArrowArray* out, const void* reader) {
    const auto turn = TakeTurn();
    if (reader != this) {
      if (foreign_reader_ != nullptr && foreign_reader_ != reader) FailAlreadyRead();
      foreign_reader_ = reader;
    } else if (foreign_reader_ != nullptr) {
      FailAlreadyRead();
    }
    has_ended_ = !stream_->Next(out);
    return !has_ended_;
  }

  /// Rows that are read a second time must not pass for none.
  void RequireUnread() {
    const auto turn = TakeTurn();
    if (has_ended_ || foreign_reader_ != nullptr) FailAlreadyRead();
  }

  void Close(std::chrono::seconds patience) {
    if (is_inherited()) return;
    if (const std::unique_lock turn(mutex_, patience); turn) stream_.reset();
  }

 private:
  bool is_inherited() const { return getpid() != process_; }

  [[noreturn]] static void FailAlreadyRead() {
    throw Error(ErrorCode::kInvalidArgument,
                "these rows are a stream, which has already been read. Ask for them again, or "
                "keep them with read_all().");
  }

  /// It does not wait: the reader at work may need the lock of Python that this thread holds.
  std::unique_lock<std::timed_mutex> TakeTurn() {
    if (is_inherited()) {
      throw Error(
          ErrorCode::kInvalidArgument,
          "this stream was opened before the process forked. Open another in this process.");
    }
    std::unique_lock turn(mutex_, std::try_to_lock);
    if (!turn) {
      throw Error(ErrorCode::kInvalidArgument,
                  "another thread is reading this stream. Give each thread a scan of its own.");
    }
    if (!stream_) throw Error(ErrorCode::kInvalidArgument, "this stream is closed. Open another.");
    return turn;
  }

  const pid_t process_ = getpid();
  std::timed_mutex mutex_;
  std::unique_ptr<Stream> stream_;
  const void* foreign_reader_ = nullptr;
  bool has_ended_ = false;
};

namespace {

constexpr std::chrono::seconds kClosePatience{5};

struct ExportedRows {
  std::shared_ptr<SharedRows> rows;
  std::string error;

  static ExportedRows& Of(ArrowArrayStream* stream) {
    return *static_cast<ExportedRows*>(stream->private_data);
  }

  template <typename Work>
  int Attempt(const Work& work) {
    try {
      work();
      return 0;
    } catch (const std::exception& failure) {
      error = failure.what();
      return EIO;
    }
  }
};

void ExportRows(const std::shared_ptr<SharedRows>& rows, ArrowArrayStream* stream) {
  stream->private_data = new ExportedRows{rows};
  stream->get_schema = [](ArrowArrayStream* self, ArrowSchema* out) {
    ExportedRows& exported = ExportedRows::Of(self);
    return exported.Attempt([&] { exported.rows->GetSchema(out); });
  };
  stream->get_next = [](ArrowArrayStream* self, ArrowArray* out) {
    ExportedRows& exported = ExportedRows::Of(self);
    out->release = nullptr;
    return exported.Attempt([&] { exported.rows->Next(out, &exported); });
  };
  stream->get_last_error = [](ArrowArrayStream* self) {
    return ExportedRows::Of(self).error.c_str();
  };
  stream->release = [](ArrowArrayStream* self) {
    delete &ExportedRows::Of(self);
    self->release = nullptr;
  };
}

}  // namespace

Rows::Rows(Stream stream) : shared_(std::make_shared<SharedRows>(std::move(stream))) {}

nb::object Rows::Schema() const {
  return MakeCapsule<ArrowSchema>([&](ArrowSchema* out) { shared_->GetSchema(out); });
}

nb::object Rows::Next() const {
  bool has_batch = false;
  const nb::capsule batch = MakeCapsule<ArrowArray>([&](ArrowArray* out) {
    has_batch = WithoutGil([&] { return shared_->Next(out, shared_.get()); });
  });
  if (!has_batch) return nb::none();
  return nb::make_tuple(Schema(), batch);
}

nb::object Rows::Export() const {
  shared_->RequireUnread();
  return MakeCapsule<ArrowArrayStream>([&](ArrowArrayStream* out) { ExportRows(shared_, out); });
}

void Rows::Close() const {
  WithoutGil([&] { shared_->Close(kClosePatience); });
}

void CloseAllRows() {
  const std::scoped_lock lock(open_rows_mutex);
  for (SharedRows* rows : OpenRows()) rows->Close(kClosePatience);
}

void BindRows(nb::module_& module) {
  const auto unlock = [] { open_rows_mutex.unlock(); };
  pthread_atfork([] { open_rows_mutex.lock(); }, unlock, unlock);
  nb::class_<Rows>(module, "Rows")
      .def("schema", &Rows::Schema)
      .def("next", &Rows::Next)
      .def("export", &Rows::Export)
      .def("close", &Rows::Close);
}

}  // namespace fluvial::python

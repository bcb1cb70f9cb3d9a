#include "fluvial/streaming.h"

#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>

#include "bindings.h"
#include "capsules.h"
#include "input.h"
#include "options.h"
#include "rows.h"

namespace fluvial::python {
namespace {

using SpanTuple = std::tuple<std::string, std::string, std::int64_t>;
using GivenBatchId = std::variant<std::int64_t, SpanTuple>;

BatchId BatchIdFrom(const GivenBatchId& given) {
  if (const auto* number = std::get_if<std::int64_t>(&given)) return *number;
  return std::make_from_tuple<BatchSpan>(std::get<SpanTuple>(given));
}

nb::object NextBatch(StreamSource& source, std::int64_t wait_millis,
                     const std::optional<std::string>& until) {
  const NextOptions options{std::chrono::milliseconds(wait_millis), until};
  std::optional<SourceBatch> batch = WithoutGil([&] { return source.Next(options); });
  if (!batch) return nb::none();
  const BatchSpan& span = batch->span;
  return nb::make_tuple(Rows(std::move(batch->rows)),
                        SpanTuple(span.start_offset, span.end_offset, span.files));
}

/// A method of Python's `(parts, batch, **options)`.
template <typename Options>
auto SinkOperation(CommitResult (StreamSink::*operation)(Stream, const BatchId&, const Options&)
                       const) {
  return [operation](const StreamSink& sink, nb::iterator parts, const GivenBatchId& batch,
                     const nb::kwargs& fields) {
    const auto options = OptionsFrom<Options>(fields);
    Input input(std::move(parts));
    return WithoutGil([&] { return (sink.*operation)(input.Open(), BatchIdFrom(batch), options); });
  };
}

}  // namespace

void BindStreaming(nb::module_& module) {
  nb::class_<StreamSource>(module, "Source")
      .def("__init__",
           [](StreamSource* self, const Table& table, const nb::dict& fields) {
             const auto options = OptionsFrom<SourceOptions>(fields);
             new (self) StreamSource(WithoutGil([&] { return StreamSource(table, options); }));
           })
      .def("schema",
           [](const StreamSource& self) {
             return MakeCapsule<ArrowSchema>([&](ArrowSchema* out) { self.GetSchema(out); });
           })
      .def("offset", &StreamSource::offset)
      .def("latest_offset",
           [](StreamSource& self) { return WithoutGil([&] { return self.LatestOffset(); }); })
      .def("next", NextBatch, nb::arg(), nb::arg().none());
  nb::class_<StreamSink>(module, "Sink")
      .def("__init__",
           [](StreamSink* self, const Table& table, const std::string& app_id,
              const nb::dict& transaction) {
             new (self) StreamSink(table, app_id, OptionsFrom<TransactionOptions>(transaction));
           })
      .def("last_batch",
           [](const StreamSink& self) { return WithoutGil([&] { return self.LastBatch(); }); })
      .def("last_offset",
           [](const StreamSink& self) { return WithoutGil([&] { return self.LastOffset(); }); })
      .def("write", SinkOperation(&StreamSink::Write))
      .def("merge", SinkOperation(&StreamSink::Merge));
}

}  // namespace fluvial::python

#include "base/batch_source.h"

#include <utility>

namespace fluvial {
namespace {

class ListedBatches final : public BatchSource {
 public:
  ListedBatches(ArrowSchemaPtr schema, std::vector<BatchPtr> batches)
      : schema_(std::move(schema)), batches_(std::move(batches)) {}

  ArrowSchemaPtr schema() const override { return schema_; }
  BatchPtr Next() override {
    return next_ < batches_.size() ? std::move(batches_[next_++]) : nullptr;
  }

 private:
  ArrowSchemaPtr schema_;
  std::vector<BatchPtr> batches_;
  std::size_t next_ = 0;
};

}  // namespace

std::unique_ptr<BatchSource> SourceOfBatches(ArrowSchemaPtr schema, std::vector<BatchPtr> batches) {
  return std::make_unique<ListedBatches>(std::move(schema), std::move(batches));
}

}  // namespace fluvial

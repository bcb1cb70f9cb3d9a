#include "faulty_store.h"

#include "base/uri.h"

namespace fluvial {
namespace {

/// Of the request that this thread is making.
thread_local Fault current_fault = Fault::kNone;

[[noreturn]] void FailRequest(const Request& request, Fault fault) {
  const std::string message =
      std::format("the store failed to {} {}.", request.verb, request.location);
  if (fault != Fault::kRefusal && request.verb.starts_with("put")) throw UncertainWrite(message);
  throw Error(ErrorCode::kStorageFailure, message);
}

}  // namespace

std::shared_ptr<Store> MakeFaultyStore(const std::shared_ptr<MemoryStore>& disk,
                                       std::function<Fault(const Request&)> decide) {
  auto store = std::make_shared<ObservedStore>(disk);
  store->on_arrival = [disk, decide = std::move(decide)](const Request& request) {
    current_fault = decide(request);
    if (current_fault == Fault::kNone) return;
    if (current_fault != Fault::kLostReply || request.Is("read"))
      FailRequest(request, current_fault);
    if (request.Is("put") && !IsRemote(request.location)) disk->skips_next_put_sync = true;
  };
  store->after = [](const Request& request) {
    if (current_fault == Fault::kLostReply) FailRequest(request, current_fault);
  };
  return store;
}

std::string TableLocation(bool is_remote) {
  return std::format("{}/lake/table", is_remote ? kRemoteDisk : "");
}

}  // namespace fluvial

#pragma once

#include <condition_variable>
#include <mutex>

#include "ops_fixture.h"

namespace fluvial {

/// A table that the engine takes for remote, under a clock that stands still.
class RemoteTest : public OpsTest {
 protected:
  RemoteTest() {
    environment_->frozen_millis = environment_->NowMillis();
    MakeRemote();
  }

  /// Those that an object store would be sent, since the last call.
  Texts TakeVerbs() const {
    Texts verbs;
    for (const Request& request : store_->TakeRequests()) {
      if (!request.Is("sync") && !request.Is("create") && !request.Is("append"))
        verbs.push_back(request.verb);
    }
    return verbs;
  }

  /// Whether `work` has `count` such requests under way at once. The first ones wait for the rest.
  bool Overlaps(int count, const std::string& verb, const std::string& ending,
                const std::function<void()>& work) const {
    std::mutex mutex;
    std::condition_variable arrived;
    int arrivals = 0;
    bool gave_up = false;
    store_->on_arrival = [&](const Request& request) {
      if (!request.Is(verb, ending)) return;
      std::unique_lock lock(mutex);
      ++arrivals;
      arrived.notify_all();
      if (!arrived.wait_for(lock, std::chrono::seconds(30),
                            [&] { return arrivals >= count || gave_up; }))
        gave_up = true;
    };
    work();
    store_->on_arrival = nullptr;
    return arrivals >= count && !gave_up;
  }
};

}  // namespace fluvial

#include "server/commits/turns.h"

#include <algorithm>

namespace fluvial::server {

Turns::Turn::Turn(Turns& turns, std::set<std::int64_t> tables, std::string holder) : turns_(turns) {
  std::unique_lock lock(turns.mutex_);
  std::list<Place>& queue = turns.queue_;
  place_ = std::ranges::find_if(queue, [&](const Place& place) {
    return place.kept_until && place.holder == holder && place.tables == tables;
  });
  was_kept_ = place_ != queue.end();
  if (!was_kept_) place_ = queue.insert(place_, {std::move(tables), std::move(holder)});
  place_->kept_until.reset();
  const auto shares_table = [this](const Place& other) {
    return std::ranges::any_of(place_->tables,
                               [&](std::int64_t table) { return other.tables.contains(table); });
  };
  while (true) {
    const auto now = std::chrono::steady_clock::now();
    queue.remove_if(
        [&](const Place& place) { return place.kept_until && *place.kept_until <= now; });
    const auto earlier = std::find_if(queue.begin(), place_, shares_table);
    if (earlier == place_) return;
    if (const auto until = earlier->kept_until) {
      turns.changed_.wait_until(lock, *until);
    } else {
      turns.changed_.wait(lock);
    }
  }
}

Turns::Turn::~Turn() {
  const std::scoped_lock lock(turns_.mutex_);
  if (kept_for_) {
    place_->kept_until = std::chrono::steady_clock::now() + *kept_for_;
  } else {
    turns_.queue_.erase(place_);
  }
  turns_.changed_.notify_all();
}

}  // namespace fluvial::server

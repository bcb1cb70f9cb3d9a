#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <list>
#include <mutex>
#include <optional>
#include <set>
#include <string>

namespace fluvial::server {

/// Commits to a table go one at a time, in the order of their arrival. An offer holds for one
/// version only, so without turns one whose checks take long would lose to quick ones for ever.
/// No promise rests on them: a commit that takes none is still found when ours is ratified.
class Turns {
  struct Place {
    std::set<std::int64_t> tables;
    std::string holder;
    /// While it waits for its holder's next offer.
    std::optional<std::chrono::steady_clock::time_point> kept_until;
  };

 public:
  class Turn {
   public:
    /// Waits for all that came earlier and share a table, unless a turn is kept for this holder.
    Turn(Turns& turns, std::set<std::int64_t> tables, std::string holder);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

    /// Holds the others back that much longer, or until the same holder comes again. A turn is kept
    /// only once, so that theirs come.
    void KeepFor(std::chrono::milliseconds time) {
      if (!was_kept_) kept_for_ = time;
    }

   private:
    Turns& turns_;
    std::list<Place>::iterator place_;
    bool was_kept_ = false;
    std::optional<std::chrono::milliseconds> kept_for_;
  };

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Place> queue_;
};

}  // namespace fluvial::server

#pragma once

#include "base/error.h"

namespace fluvial {

inline constexpr int kMaxListings = 8;

/// Damage, unless a cleanup has taken the whole checkpoint since it was listed.
struct CheckpointFileGone : Error {
  using Error::Error;
};

/// Whether a log file was unreadable or gone, as opposed to storage failing.
inline bool IsDamage(const Error& error) {
  return error.code() == ErrorCode::kCorruptLog || error.code() == ErrorCode::kChecksumMismatch ||
         error.code() == ErrorCode::kFileNotFound;
}

/// Runs `work`, and returns false if it meets such damage.
template <typename Work>
bool IsUndamaged(const Work& work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    if (!IsDamage(error)) throw;
    return false;
  }
}

/// Runs work that lists the log and then reads from it, and runs it again if a file was gone by
/// then. A cleanup may have taken that, and the next listing will not have it.
template <typename Work>
auto RelistingIfGone(const Work& work) {
  for (int listings = 1;; ++listings) {
    try {
      return work();
    } catch (const CheckpointFileGone&) {
      if (listings == kMaxListings) throw;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kFileNotFound || listings == kMaxListings) throw;
    }
  }
}

}  // namespace fluvial

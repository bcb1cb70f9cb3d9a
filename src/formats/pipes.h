#pragma once

#include "base/file_descriptor.h"
#include "fluvial/options.h"

namespace fluvial::formats {

/// How long a blocked read or write goes without looking for a stop.
inline constexpr int kStopCheckMillis = 50;

/// Waits until the file is ready for poll(2)'s `events`. Throws kCancelled on a stop.
void AwaitReady(const FileDescriptor& file, short events, const Control& control);

/// A descriptor of our own for a standard stream, so that closing it leaves the caller's open.
FileDescriptor Duplicate(int descriptor, std::string name);

}  // namespace fluvial::formats

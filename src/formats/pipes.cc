#include "formats/pipes.h"

#include <fcntl.h>
#include <poll.h>

#include <cerrno>
#include <utility>

#include "base/control.h"
#include "base/error.h"

namespace fluvial::formats {

void AwaitReady(const FileDescriptor& file, short events, const Control& control) {
  pollfd request{.fd = file.get(), .events = events};
  while (true) {
    CheckStop(control);
    const int ready = poll(&request, 1, kStopCheckMillis);
    if (ready > 0) return;
    if (ready < 0 && errno != EINTR) FailWithErrno(errno, "wait for", file.path());
  }
}

FileDescriptor Duplicate(int descriptor, std::string name) {
  const int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  if (copy < 0) FailWithErrno(errno, "open", name);
  return {copy, std::move(name)};
}

}  // namespace fluvial::formats

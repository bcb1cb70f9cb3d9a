#include "storage/process_lock.h"

#include <pthread.h>

namespace fluvial {

std::unique_lock<std::mutex> LockProcessState() {
  static constinit std::mutex mutex;
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
  });
  return std::unique_lock(mutex);
}

}  // namespace fluvial

// The one function that Java calls.

#include <jni.h>

#include "base/error.h"
#include "calls.h"
#include "large_stack.h"

namespace fluvial::jni {
namespace {

/// The call that this thread is in.
struct JavaCaller {
  JNIEnv* environment = nullptr;
  jclass engine = nullptr;
};
thread_local JavaCaller java_caller;

std::string BytesOfArray(JNIEnv* environment, jbyteArray array) {
  std::string bytes(environment->GetArrayLength(array), '\0');
  environment->GetByteArrayRegion(array, 0, static_cast<jsize>(bytes.size()),
                                  reinterpret_cast<jbyte*>(bytes.data()));
  return bytes;
}

void FailIfJavaStops() {
  const auto [environment, engine] = java_caller;
  if (environment == nullptr) return;
  jmethodID ask = environment->GetStaticMethodID(engine, "isStopRequested", "()Z");
  const bool is_requested =
      ask != nullptr && environment->CallStaticBooleanMethod(engine, ask) != 0;
  if (environment->ExceptionCheck() != 0) {
    environment->ExceptionClear();  // Short of memory or stack. The question comes again.
  } else if (is_requested) {
    Fail(ErrorCode::kCancelled, "the work was interrupted.");
  }
}

}  // namespace

Control JavaControl() {
  return {.on_progress = [](const Progress&) { OnJavaStack(FailIfJavaStops); }};
}

}  // namespace fluvial::jni

/// Null if there is no room for the reply.
extern "C" JNIEXPORT jbyteArray JNICALL Java_io_fluvial_internal_engine_Engine_answer(
    JNIEnv* environment, jclass engine, jbyteArray name, jbyteArray request) {
  using fluvial::jni::BytesOfArray;
  fluvial::jni::java_caller = {environment, engine};
  jbyteArray result = nullptr;
  try {
    const std::string call = BytesOfArray(environment, name);
    const std::string members = BytesOfArray(environment, request);
    std::string reply;
    fluvial::jni::OnLargeStack([&] { reply = fluvial::jni::Answer(call, members); });
    const auto size = static_cast<jsize>(reply.size());
    if (std::cmp_equal(size, reply.size())) result = environment->NewByteArray(size);
    if (result != nullptr)
      environment->SetByteArrayRegion(result, 0, size,
                                      reinterpret_cast<const jbyte*>(reply.data()));
  } catch (...) {
    result = nullptr;
  }
  fluvial::jni::java_caller = {};
  return result;
}

#pragma once

#include <functional>

// A Java thread has 1 MiB of stack or less, much of it used, and overflowing that in native code
// ends the process. An expression at the limit of nesting takes more, so calls get a stack of their
// own. They stay on their thread.

namespace fluvial::jni {

/// Runs `work` on this thread's large stack, and passes on what it throws.
void OnLargeStack(const std::function<void()>& work);

/// From within such work, runs `work` on the stack that Java knows, as any use of JNI must.
void OnJavaStack(const std::function<void()>& work);

}  // namespace fluvial::jni

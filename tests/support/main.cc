#include <gmock/gmock.h>

#include "base/arrow.h"

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  fluvial::InitializeArrow();
  return RUN_ALL_TESTS();
}

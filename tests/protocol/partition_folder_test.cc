#include <gmock/gmock.h>

#include "protocol/partition_values.h"

namespace fluvial {
namespace {

TEST(PartitionFolders, AreCutBeforeACharacterOrInTextThatHasNone) {
  const std::string start(196, 'a');
  EXPECT_EQ(PartitionFolder({{"p", start + "\U0001F600"}}), "p=" + start + "/");
  EXPECT_EQ(PartitionFolder({{std::string(300, '\x90'), "v"}}), std::string(197, '\x90') + "/");
}

}  // namespace
}  // namespace fluvial

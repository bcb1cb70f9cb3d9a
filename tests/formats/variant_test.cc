#include <gmock/gmock.h>

#include "formats/read/variant_from_json.h"
#include "formats/write/variant_json.h"
#include "support/errors.h"

namespace fluvial::formats {
namespace {

using std::string_view_literals::operator""sv;

constexpr std::string_view kNoKeys = "\x01\x00\x00"sv;

std::string ToJson(std::string_view metadata, std::string_view value) {
  std::string json;
  AppendVariantAsJson(metadata, value, json);
  return json;
}

EncodedVariant Encode(std::string_view text) {
  JsonCursor json(text);
  return ReadVariant(json);
}

TEST(Variant, EncodesAsTheSpecificationSays) {
  const EncodedVariant variant = Encode(R"({"b": 1, "a": "x"})");
  EXPECT_EQ(variant.metadata,
            "\x01\x02\x00\x01\x02"
            "ba"sv);
  EXPECT_EQ(variant.value, "\x02\x02\x01\x00\x00\x02\x04\x05x\x0C\x01"sv);
}

TEST(Variant, GivesBackTheJsonItWasMadeOf) {
  std::string wide = "{";
  for (int i = 100; i < 400; ++i) wide += std::format("\"k{}\":[{}],", i, i * 1000);
  wide.back() = '}';
  for (const std::string& json :
       {wide, std::format("\"{}\"", std::string(64, 'x')),
        std::string(R"([null,true,false,-129,1.50,123456789012345678901234,1e+300,{},"é\n"])")}) {
    const EncodedVariant variant = Encode(json);
    EXPECT_EQ(ToJson(variant.metadata, variant.value), json);
  }
}

TEST(Variant, PrintsTypesThatJsonLacksAsStrings) {
  EXPECT_EQ(ToJson(kNoKeys, "\x2C\x01\x00\x00\x00"sv), R"("1970-01-02")");
  EXPECT_EQ(ToJson(kNoKeys, "\x48\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF"),
            R"("1969-12-31T23:59:59.999999999Z")");
  EXPECT_EQ(ToJson(kNoKeys, "\x50ghijklmnopqrstuv"), R"("6768696a-6b6c-6d6e-6f70-717273747576")");
}

TEST(Variant, RefusesEveryTruncation) {
  const EncodedVariant variant = Encode(R"({"a": [1, 2.5], "b": "text"})");
  for (std::size_t size = 0; size < variant.value.size(); ++size) {
    EXPECT_THAT([&] { ToJson(variant.metadata, variant.value.substr(0, size)); },
                Fails(ErrorCode::kCorruptData, "variant"));
  }
}

}  // namespace
}  // namespace fluvial::formats

#include "formats/read/text_encoding.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <cerrno>
#include <cstdint>

#include <iconv.h>

#include "base/control.h"
#include "base/error.h"
#include "base/text.h"

namespace fluvial::formats {
namespace {

using std::string_view_literals::operator""sv;
using Names = std::pair<std::string_view, std::string_view>;

constexpr std::string_view kWestern = "Windows-1252";
/// A character or two of GBK or a Cyrillic code page can be valid UTF-8 by chance.
constexpr std::size_t kBytesThatProveUtf8 = 6;
constexpr std::size_t kEncodingSampleBytes = 16 << 10;
constexpr std::size_t kChunkBytes = 64 << 10;

// UTF-32LE's begins with UTF-16LE's, so it comes first.
constexpr auto kByteOrderMarks = std::to_array<Names>({
    {kByteOrderMark, kUtf8},
    {"\xFF\xFE\0\0"sv, "UTF-32LE"},
    {"\0\0\xFE\xFF"sv, "UTF-32BE"},
    {"\xFF\xFE", "UTF-16LE"},
    {"\xFE\xFF", "UTF-16BE"},
    {"\x84\x31\x95\x33", "GB18030"},
});

// Python's names, which people know, without their punctuation. iconv's Shift_JIS would turn
// backslashes into yen signs, and files that claim it or Latin-1 are Windows' in practice.
constexpr auto kEncodingAliases = std::to_array<Names>({
    {"utf8", kUtf8},
    {"utf8sig", kUtf8},
    {"utf16", "UTF-16"},
    {"utf16le", "UTF-16LE"},
    {"utf16be", "UTF-16BE"},
    {"latin1", kWestern},
    {"iso88591", kWestern},
    {"cp1252", kWestern},
    {"windows1252", kWestern},
    {"shiftjis", "CP932"},
    {"sjis", "CP932"},
    {"euckr", "CP949"},
    {"eucjp", "EUC-JP"},
    {"koi8r", "KOI8-R"},
    {"macroman", "MACROMAN"},
});

std::string CanonicalName(const std::string& encoding) {
  std::string bare = FoldCase(encoding);
  std::erase_if(bare, [](char c) { return c == '-' || c == '_'; });
  const auto* alias = std::ranges::find(kEncodingAliases, bare, &Names::first);
  return alias == kEncodingAliases.end() ? encoding : std::string(alias->second);
}

/// UTF-16 shows in its punctuation, of which every CSV and JSON file has some: each mark is paired
/// with a NUL.
std::optional<std::string_view> DetectUtf16(std::string_view head) {
  const std::size_t line_end = std::min(head.find_first_of("\r\n"), head.size());
  const std::string_view first_line = head.substr(0, line_end + 2);
  if (!first_line.contains('\0') && IsValidUtf8(head.substr(0, line_end))) return std::nullopt;
  std::array<std::size_t, 2> paired{};
  std::size_t marks = 0;
  for (std::size_t i = 0; i < head.size() / 2 * 2; ++i) {
    if (!",;\t\r\n\""sv.contains(head[i])) continue;
    ++marks;
    if (head[i ^ 1] == '\0') ++paired[i % 2];
  }
  if (4 * std::max(paired[0], paired[1]) <= marks) return std::nullopt;
  return paired[0] >= paired[1] ? "UTF-16LE" : "UTF-16BE";
}

/// How many different bytes beyond ASCII the file has, if it is valid UTF-8; or else 0.
std::size_t CountUtf8Evidence(const InputFile& file, const Control& control) {
  const auto reader = file.Open();
  std::bitset<128> seen;
  std::string buffer;
  for (bool has_more = true; has_more;) {
    CheckStop(control);
    has_more = reader->Fill(buffer, kChunkBytes);
    // The last character may be incomplete, so it waits for the next chunk.
    std::size_t end = buffer.size() - (has_more ? 1 : 0);
    while (has_more && end > kChunkBytes - 4 && IsUtf8Continuation(buffer[end])) --end;
    const std::string_view text(buffer.data(), end);
    if (!IsValidUtf8(text)) return 0;
    for (const char c : text) {
      if ((c & 0x80) != 0) seen.set(c & 0x7F);
    }
    buffer.erase(0, end);
  }
  return seen.count();
}

iconv_t OpenConverter(const std::string& encoding) {
  // To iconv no name means the locale's, and a slash brings in options that drop bytes.
  if (!encoding.empty() && !encoding.contains('/')) {
    iconv_t converter = iconv_open("UTF-8", encoding.c_str());
    if (reinterpret_cast<std::intptr_t>(converter) != -1) return converter;
  }
  Fail(ErrorCode::kInvalidArgument,
       "there is no encoding {}. Give --encoding a name such as UTF-8, GBK, Big5, Shift_JIS or "
       "Windows-1252.",
       Quoted(encoding));
}

/// Null if the text starts with none.
const Names* FindByteOrderMark(std::string_view head) {
  const auto* mark = std::ranges::find_if(
      kByteOrderMarks, [&](const Names& names) { return head.starts_with(names.first); });
  return mark == kByteOrderMarks.end() ? nullptr : mark;
}

class TranscodingReader final : public ByteReader {
 public:
  TranscodingReader(std::unique_ptr<ByteReader> source, const std::string& encoding)
      : source_(std::move(source)), transcoder_(encoding) {}

  std::size_t Read(std::span<char> out) override {
    while (used_ == output_.size() && !ended_) {
      ended_ = !source_->Fill(input_, kChunkBytes);
      output_.clear();
      used_ = 0;
      transcoder_.Convert(input_, ended_, output_);
    }
    const std::size_t count = output_.copy(out.data(), out.size(), used_);
    used_ += count;
    return count;
  }

  std::int64_t stored_bytes_read() const override { return source_->stored_bytes_read(); }

 private:
  std::unique_ptr<ByteReader> source_;
  Transcoder transcoder_;
  std::string input_;
  std::string output_;
  std::size_t used_ = 0;
  bool ended_ = false;
};

}  // namespace

std::string DetectEncoding(std::string_view head, const std::optional<std::string>& given) {
  if (const Names* mark = FindByteOrderMark(head)) return std::string(mark->second);
  if (given && CanonicalName(*given) != "UTF-16") return CanonicalName(*given);
  return std::string(
      DetectUtf16(head.substr(0, kEncodingSampleBytes)).value_or(given ? "UTF-16LE" : kUtf8));
}

Transcoder::Transcoder(const std::string& encoding)
    : converter_(OpenConverter(encoding),
                 [](void* converter) { return iconv_close(static_cast<iconv_t>(converter)); }) {}

void Transcoder::Convert(std::string& input, bool is_last, std::string& output) {
  // No encoding gives more than three characters of the basic plane for a byte.
  std::size_t out_left = 10 * (input.size() + 1);
  const std::size_t kept = output.size();
  output.resize_and_overwrite(kept + out_left, [](char*, std::size_t size) { return size; });
  const auto converter = static_cast<iconv_t>(converter_.get());
  char* in = input.data();
  char* out = output.data() + kept;
  std::size_t in_left = input.size();
  while (iconv(converter, &in, &in_left, &out, &out_left) == SIZE_MAX &&
         (errno == EILSEQ || (errno == EINVAL && is_last))) {
    *out++ = '\xFF';
    --out_left;
    if (in_left == 0) break;
    ++in;
    --in_left;
  }
  if (is_last) iconv(converter, nullptr, nullptr, &out, &out_left);
  input.erase(0, in - input.data());
  output.resize(out - output.data());
}

DecodedText OpenAsText(const InputFile& file, const std::optional<std::string>& encoding) {
  if (const Excerpt* excerpt = file.excerpt()) return {file.Open(), excerpt->encoding};
  std::string head;
  file.Open()->Fill(head, kEncodingSampleBytes);
  DecodedText text{file.Open(), DetectEncoding(head, encoding)};
  if (const Names* mark = FindByteOrderMark(head)) {
    std::string skipped;
    text.reader->Fill(skipped, mark->first.size());
  }
  if (text.encoding != kUtf8) {
    text.reader = std::make_unique<TranscodingReader>(std::move(text.reader), text.encoding);
  }
  return text;
}

std::optional<std::string> ChooseEncoding(const InputFile& file, const ReadFileOptions& options,
                                          Notices& notices) {
  if (!options.encoding || file.excerpt() != nullptr) return std::nullopt;
  const std::string named = OpenAsText(file, options.encoding).encoding;
  if (FoldCase(named).starts_with("utf")) return options.encoding;
  const std::size_t evidence = CountUtf8Evidence(file, options.control);
  if (evidence == 0) return options.encoding;
  if (named == kWestern || evidence >= kBytesThatProveUtf8) {
    notices.Add(std::format("{} is UTF-8, and was read as that, not as {}.", file.name(), named));
    return std::string(kUtf8);
  }
  notices.Add(
      std::format("{}: read it as {}, though it is valid UTF-8 too. If it is that, import it "
                  "without --encoding.",
                  file.name(), named));
  return options.encoding;
}

}  // namespace fluvial::formats

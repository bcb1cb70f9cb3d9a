#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "storage/http/message.h"
#include "storage/store.h"

namespace fluvial {

/// Told by the exception that a reply names. Its status says little: a name node answers 403 to
/// nearly all, and HttpFS 500.
enum class HdfsTrouble {
  kNone,
  kPassing,  ///< Worth another try. The request may have taken effect.
  kStandby,
  kMissing,
  kExists,
  kNotEmpty,
  kBeyondEnd,
  kUnsupported,
  kDenied,
  kUnauthenticated,
  kOverQuota,
  kOverLimit,
  kBadName,
  kNotWebHdfs,
  kOther,
};

struct HdfsEntry {
  enum class Kind { kFile, kFolder, kLink };

  Kind kind = Kind::kFile;
  FileInfo info;
  bool has_number = false;  ///< Then no other file has its tag. An older HttpFS leaves it out.
};

struct HdfsPage {
  std::vector<HdfsEntry> entries;
  bool is_last = true;
};

/// What WebHDFS answered.
struct HdfsReply {
  /// `subject` is "cannot read LOCATION". `token` is kept out of the reason.
  HdfsReply(HttpResponse response, std::string subject, std::string_view origin,
            std::string_view token);

  bool ok() const { return trouble == HdfsTrouble::kNone; }
  bool may_pass() const {
    return trouble == HdfsTrouble::kPassing || trouble == HdfsTrouble::kStandby;
  }

  Error ToError() const;
  void RequireOk() const;

  /// These throw for a refusal, and for a body of another form. An entry alone has no name.
  bool Boolean() const;
  HdfsEntry Entry() const;
  HdfsPage Page() const;

  HttpResponse http;
  std::string subject;
  HdfsTrouble trouble = HdfsTrouble::kNone;
  std::string reason;
  bool was_redirected = false;
};

}  // namespace fluvial

#include "storage/hdfs/draft.h"

namespace fluvial {
namespace {

constexpr int kMaxHdfsReplacements = 16;
constexpr std::int64_t kHdfsReadBackBytes = 8 << 20;

HdfsCall HdfsDeleteCall(const std::string& subject, const std::string& path) {
  return {.subject = subject, .method = "DELETE", .operation = "DELETE", .path = path};
}

/// A name node answers with nothing or an exception. HttpFS ignores the options, never replaces,
/// and answers with a boolean.
bool SaysRenamed(const HdfsReply& reply) {
  return reply.ok() && (reply.http.body.empty() || reply.Boolean());
}

}  // namespace

HdfsDraft::HdfsDraft(std::shared_ptr<WebHdfs> web, const std::string& file, Publish publish)
    : web_(std::move(web)),
      subject_("cannot write " + file),
      final_path_(HdfsPathOf(file)),
      publish_(publish) {}

HdfsDraft::~HdfsDraft() {
  if (getpid() == owner_) Tidy();
}

void HdfsDraft::Tidy() noexcept {
  try {
    std::erase_if(leftovers_, [&](const std::string& path) {
      return web_->Send(HdfsDeleteCall(subject_, path), HdfsEffort::kBrief).ok();
    });
    // Only now can no rename bring it back.
    if (may_have_name_) web_->Send(HdfsDeleteCall(subject_, final_path_), HdfsEffort::kBrief);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): no reader sees what is left.
  }
}

std::string HdfsDraft::NewTemporaryPath() {
  const std::size_t name = final_path_.rfind('/') + 1;
  const std::string mark = std::format(".{}.tmp", web_->environment().NewUuid());
  std::string path = final_path_;
  if (publish_ == Publish::kAtomically) {
    // Hidden, so that other engines pass it over.
    path.insert(name, ".").append(mark);
  } else {
    // With its extension, so that vacuum takes what a crash leaves.
    const std::size_t dot = path.rfind('.');
    path.insert(dot == std::string::npos || dot < name ? path.size() : dot, mark);
  }
  leftovers_.insert(path);
  return path;
}

HdfsCall HdfsDraft::RenameCall(const std::string& from, const std::string& to,
                               bool replaces) const {
  return {.subject = subject_,
          .method = "PUT",
          .operation = "RENAME",
          .path = from,
          .parameters = {{"destination", to}, {"renameoptions", replaces ? "OVERWRITE" : "NONE"}}};
}

void HdfsDraft::Write(std::string_view bytes) {
  HdfsCall call{.subject = subject_,
                .method = "PUT",
                .operation = "CREATE",
                .parameters = web_->mode_parameters(),
                .body = bytes};
  call.parameters["overwrite"] = "false";
  const auto attempt = [&] {
    call.path = path_ = NewTemporaryPath();
    HdfsReply reply = web_->SendOnce(call);
    // Only this same request, sent twice on its way, can have taken the name.
    if (reply.trouble == HdfsTrouble::kExists) reply.trouble = HdfsTrouble::kPassing;
    return reply;
  };
  web_->Retrying(subject_, attempt).RequireOk();
  size_ = std::ssize(bytes);
}

bool HdfsDraft::Extend(std::string_view bytes) {
  const HdfsCall call{
      .subject = subject_, .method = "POST", .operation = "APPEND", .path = path_, .body = bytes};
  bool may_have_arrived = false;
  // Only what got no further than a name node may be sent again.
  const auto attempt = [&] {
    try {
      HdfsReply reply = web_->SendOnce(call);
      if (reply.was_redirected && reply.may_pass()) reply.trouble = HdfsTrouble::kUnsupported;
      return reply;
    } catch (TransportError& error) {
      may_have_arrived = error.may_have_arrived;
      error.may_pass &= !may_have_arrived;
      throw;
    }
  };
  try {
    const HdfsReply reply = web_->Retrying(subject_, attempt);
    if (reply.trouble == HdfsTrouble::kUnsupported) return false;
    reply.RequireOk();
  } catch (const TransportError&) {
    if (may_have_arrived) return false;
    throw;
  }
  size_ += std::ssize(bytes);
  was_extended_ = true;
  return true;
}

void HdfsDraft::TakeBack(const std::function<void(std::string_view)>& take) {
  for (std::int64_t offset = 0; offset < size_; offset += kHdfsReadBackBytes)
    take(Read(path_, offset, std::min(kHdfsReadBackBytes, size_ - offset)));
  Tidy();
}

std::string HdfsDraft::Read(const std::string& path, std::int64_t offset, std::int64_t length) {
  const HdfsCall call = HdfsRangeCall(subject_, path, offset, length);
  HdfsReply reply = web_->Retrying(subject_, [&] {
    HdfsReply once = web_->SendOnce(call);
    if (once.ok() && std::ssize(once.http.body) != length) {
      once.trouble = HdfsTrouble::kPassing;
      once.reason = "it cannot be read back whole";
    }
    return once;
  });
  reply.RequireOk();
  return std::move(reply.http.body);
}

FileInfo HdfsDraft::InspectWhole() {
  const auto entry = web_->Inspect(subject_, path_);
  if (!entry || entry->info.size != size_) {
    Fail(ErrorCode::kStorageFailure,
         "{}: HDFS has {} of its {} bytes. Check for a proxy that repeats requests, and try again.",
         subject_, entry ? entry->info.size : 0, size_);
  }
  FileInfo info = entry->info;
  info.name = final_path_.substr(final_path_.rfind('/') + 1);
  return info;
}

bool HdfsDraft::Rename(const std::string& from, const std::string& to, bool replaces) {
  const HdfsReply reply = web_->Send(RenameCall(from, to, replaces));
  if (SaysRenamed(reply)) return true;
  if (reply.trouble == HdfsTrouble::kExists) return false;
  if (!reply.ok() && reply.trouble != HdfsTrouble::kMissing) throw reply.ToError();
  // An earlier try may have worked.
  if (web_->Inspect(subject_, from)) return false;
  if (web_->Inspect(subject_, to)) return true;
  reply.RequireOk();
  return false;
}

void HdfsDraft::ReplaceInTwoSteps() {
  for (int attempt = 0; attempt < kMaxHdfsReplacements; ++attempt) {
    // The old file is kept until another has its name.
    const std::string aside = NewTemporaryPath();
    leftovers_.erase(aside);
    try {
      const bool was_moved = Rename(final_path_, aside, false);
      const bool is_done = Rename(path_, final_path_, false);
      if (!is_done && !web_->Inspect(subject_, final_path_) && was_moved)
        Rename(aside, final_path_, false);
      leftovers_.insert(aside);
      if (is_done) return;
    } catch (const Error&) {
      web_->Send(RenameCall(aside, final_path_, false), HdfsEffort::kBrief);
      throw;
    }
  }
  Fail(ErrorCode::kStorageFailure, "{}: HDFS does not let it be replaced. Try again.", subject_);
}

void HdfsDraft::Finish() {
  if (was_extended_) InspectWhole();
  if (publish_ == Publish::kAtomically) {
    if (!Rename(path_, final_path_, true)) ReplaceInTwoSteps();
  } else {
    may_have_name_ = true;
    const bool is_done = Rename(path_, final_path_, false);
    may_have_name_ = false;
    if (!is_done) Fail(ErrorCode::kStorageFailure, "{}: the name is taken. Try again.", subject_);
  }
  leftovers_.erase(path_);
  Tidy();
}

std::optional<FileInfo> HdfsDraft::Claim(std::string_view bytes) {
  Write(bytes);
  FileInfo ours = InspectWhole();
  std::optional<HdfsReply> reply;
  try {
    reply = web_->Send(RenameCall(path_, final_path_, false));
  } catch (const TransportError& error) {
    if (!error.may_have_arrived) throw;
    return SettleClaim(ours, bytes, error);
  }
  // HDFS looks for the source first, so no earlier try has worked.
  if (reply->trouble == HdfsTrouble::kExists) return std::nullopt;
  const bool is_refusal = reply->trouble == HdfsTrouble::kDenied ||
                          reply->trouble == HdfsTrouble::kUnauthenticated ||
                          reply->trouble == HdfsTrouble::kStandby;
  if (is_refusal && !reply->http.is_repeat) throw reply->ToError();
  if (!reply->ok()) return SettleClaim(ours, bytes, reply->ToError());
  // The boolean of HttpFS has many meanings.
  if (!reply->http.body.empty()) {
    return SettleClaim(ours, bytes,
                       Error(ErrorCode::kStorageFailure,
                             subject_ + ": HDFS did not rename it into place. Try again."));
  }
  leftovers_.erase(path_);
  return ours;
}

std::optional<FileInfo> HdfsDraft::SettleClaim(const FileInfo& ours, std::string_view bytes,
                                               const Error& failure) {
  const auto look = [&]() -> std::optional<HdfsEntry> {
    try {
      return web_->Inspect(subject_, final_path_, HdfsEffort::kBrief);
    } catch (const Error&) {
      return std::nullopt;
    }
  };
  // Once we have deleted the source, no rename has happened or can.
  const auto withdraw = [&] {
    try {
      return web_->Send(HdfsDeleteCall(subject_, path_), HdfsEffort::kBrief).Boolean();
    } catch (const Error&) {
      return false;
    }
  };
  std::optional<HdfsEntry> found = look();
  if (!found) {
    if (withdraw()) {
      leftovers_.erase(path_);
      throw Error(failure.code(), failure.what());
    }
    found = look();
  }
  if (!found) throw UncertainWrite(failure.what());
  if (found->info.tag != ours.tag) return std::nullopt;
  try {
    // Without its number, a rival's file of the same size and millisecond looks like ours.
    if (!found->has_number && Read(final_path_, 0, size_) != bytes) return std::nullopt;
  } catch (const Error& error) {
    throw UncertainWrite(error.what());
  }
  if (found->has_number) leftovers_.erase(path_);
  return ours;
}

}  // namespace fluvial

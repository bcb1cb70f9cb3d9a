#include <gmock/gmock.h>

#include "storage/http/client.h"
#include "support/errors.h"

namespace fluvial {
namespace {

using namespace std::chrono_literals;

class NotedPauses : public Environment {
 public:
  std::int64_t NowMillis() override { return 0; }
  void Sleep(std::chrono::microseconds duration) override { pauses.push_back(duration); }
  std::uint64_t RandomBits() override { return 0; }

  std::vector<std::chrono::microseconds> pauses;
};

class Retries : public testing::Test {
 protected:
  /// Answers with these statuses in turn, and then with the last.
  HttpResponse Answer(const std::vector<int>& statuses, const HttpHeaders& headers = {}) {
    tries_ = 0;
    return client_.Retrying(
        [&] { return HttpResponse{statuses[std::min(tries_++, statuses.size() - 1)], headers}; });
  }

  void Break(bool may_have_arrived, bool may_pass) {
    client_.Retrying([&]() -> HttpResponse {
      ++tries_;
      throw TransportError(ErrorCode::kStoreUnreachable, "broken", may_have_arrived, may_pass);
    });
  }

  std::shared_ptr<NotedPauses> clock_ = std::make_shared<NotedPauses>();
  HttpClient client_{StorageSettings({{"max_retries", "4"}, {"max_backoff", "300ms"}}, ""), clock_};
  std::size_t tries_ = 0;
};

TEST_F(Retries, PausesGrowToTheirLimitAndEnd) {
  EXPECT_EQ(Answer({503}).status, 503);
  EXPECT_THAT(clock_->pauses, testing::ElementsAre(50ms, 100ms, 200ms, 300ms));
}

TEST_F(Retries, AnAnswerSaysWhetherAnEarlierTryMayHaveWorked) {
  EXPECT_FALSE(Answer({412}).is_repeat);
  EXPECT_EQ(tries_, 1);
  EXPECT_TRUE(Answer({500, 412}).is_repeat);
}

TEST_F(Retries, TheServerMayAskForALongerPauseWithinReason) {
  Answer({429, 200}, {{"retry-after", "2"}});
  Answer({429, 200}, {{"retry-after", "86400"}});
  EXPECT_THAT(clock_->pauses, testing::ElementsAre(2s, 30s));
}

TEST_F(Retries, AnAddressThatNeverAnsweredGetsFew) {
  EXPECT_THAT([&] { Break(false, true); }, Fails(ErrorCode::kStoreUnreachable));
  EXPECT_LE(tries_, 3);
}

TEST_F(Retries, ALastingFaultGetsNone) {
  EXPECT_THAT([&] { Break(true, false); }, Fails(ErrorCode::kStoreUnreachable));
  EXPECT_EQ(tries_, 1);
}

TEST_F(Retries, AStoreThatUsedThemUpGetsThemAgainOnceItAnswers) {
  Answer({503});
  Answer({200});
  EXPECT_EQ(Answer({503, 503, 200}).status, 200);
}

}  // namespace
}  // namespace fluvial

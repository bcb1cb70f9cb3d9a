#include "storage/auth/lease.h"

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <latch>
#include <thread>

#include <gmock/gmock.h>

#include "base/error.h"
#include "support/errors.h"

namespace fluvial {
namespace {

constexpr std::int64_t kLeaseMinute = 60'000;

class LeaseClock final : public Environment {
 public:
  std::int64_t NowMillis() override { return now; }
  void Sleep(std::chrono::microseconds) override {}
  std::uint64_t RandomBits() override { return 0; }

  std::atomic<std::int64_t> now = 1000 * kLeaseMinute;
};

/// Its tokens count the fetches.
class Leases : public testing::Test {
 protected:
  LeaseSource Source(const std::string& first = "", const std::string& second = "") {
    return {{first, second, name_}, [this](const std::string&) {
              Lease lease{.token = std::to_string(++fetches_)};
              if (life_) lease.expires_millis = clock_.now + *life_;
              if (during_fetch_) during_fetch_();
              return lease;
            }};
  }

  std::string Token() { return Source().Current(clock_).token; }
  void Pass(std::int64_t millis) { clock_.now += millis; }
  void BreakIssuer() {
    during_fetch_ = [] { Fail(ErrorCode::kNotAuthenticated, "the issuer is down"); };
  }

  /// Runs `meanwhile` while another thread is in the middle of a fetch.
  void WhileFetching(const std::function<void()>& meanwhile) {
    std::latch has_begun(1);
    std::latch may_end(1);
    during_fetch_ = [&, first = fetches_ + 1] {
      if (fetches_ != first) return;
      has_begun.count_down();
      may_end.wait();
    };
    std::jthread renewer([&] { Token(); });
    has_begun.wait();
    meanwhile();
    may_end.count_down();
    renewer.join();
    during_fetch_ = nullptr;
  }

  LeaseClock clock_;
  std::string name_ = SystemEnvironment()->NewUuid();
  std::atomic<int> fetches_ = 0;
  std::optional<std::int64_t> life_ = 60 * kLeaseMinute;
  std::function<void()> during_fetch_;
};

TEST_F(Leases, AreRenewedFiveMinutesBeforeTheyExpire) {
  EXPECT_EQ(Token(), "1");
  Pass(55 * kLeaseMinute - 1);
  EXPECT_EQ(Token(), "1");
  Pass(1);
  EXPECT_EQ(Token(), "2");
}

TEST_F(Leases, ThatAreShortServeHalfOfTheirLife) {
  life_ = 2 * kLeaseMinute;
  Token();
  Pass(kLeaseMinute - 1);
  EXPECT_EQ(Token(), "1");
  Pass(1);
  EXPECT_EQ(Token(), "2");
}

TEST_F(Leases, ThatArriveExpiredAreNotFetchedForEveryRequest) {
  life_ = -kLeaseMinute;
  Token();
  EXPECT_EQ(Token(), "1");
  Pass(kLeaseMinute);
  EXPECT_EQ(Token(), "2");
}

TEST_F(Leases, ThatNeverExpireAreCheckedAgainAndOutlastTheirIssuer) {
  life_.reset();
  Token();
  Pass(15 * kLeaseMinute);
  EXPECT_EQ(Token(), "2");
  BreakIssuer();
  Pass(1000 * kLeaseMinute);
  EXPECT_EQ(Token(), "2");
}

TEST_F(Leases, AreSharedOnlyWhereAllDeterminantsAgree) {
  EXPECT_EQ(Source("ab", "c").Current(clock_).token, "1");
  EXPECT_EQ(Source("a", "bc").Current(clock_).token, "2");
  EXPECT_EQ(Source("ab", "c").Current(clock_).token, "1");
}

TEST_F(Leases, ServeUntilTheyExpireIfRenewalFails) {
  Token();
  BreakIssuer();
  Pass(56 * kLeaseMinute);
  EXPECT_EQ(Token(), "1");
  EXPECT_EQ(Token(), "1");
  EXPECT_EQ(fetches_, 2);
  Pass(4 * kLeaseMinute - 1);
  EXPECT_EQ(Token(), "1");
  Pass(1);
  EXPECT_THAT([&] { Token(); }, Fails(ErrorCode::kNotAuthenticated, "the issuer is down"));
  during_fetch_ = nullptr;
  EXPECT_EQ(Token(), "5");
}

TEST_F(Leases, AreForgottenOnceHoweverManyReportThem) {
  const Lease first = Source().Current(clock_);
  Source().Forget(first);
  EXPECT_EQ(Token(), "2");
  Source().Forget(first);
  EXPECT_EQ(Token(), "2");
}

TEST_F(Leases, ServeOtherThreadsWhileOneRenews) {
  Token();
  Pass(56 * kLeaseMinute);
  WhileFetching([&] { EXPECT_EQ(Token(), "1"); });
  EXPECT_EQ(Token(), "2");
}

TEST_F(Leases, AreFetchedOnceForAllWhoWait) {
  std::vector<std::jthread> waiters;
  WhileFetching([&] {
    std::latch have_started(4);
    for (int i = 0; i < 4; ++i) {
      waiters.emplace_back([&] {
        have_started.count_down();
        EXPECT_EQ(Token(), "1");
      });
    }
    have_started.wait();
  });
  waiters.clear();
  EXPECT_EQ(fetches_, 1);
}

TEST_F(Leases, AreFetchedByAChildThatWasForkedDuringAFetch) {
  WhileFetching([&] {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      _exit(Token() == "2" ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  });
  EXPECT_EQ(Token(), "1");
}

}  // namespace
}  // namespace fluvial

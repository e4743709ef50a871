// Runs the tests, each from the same state, and ends with a count of what passed, failed and was skipped.
#include <glog/logging.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>
#include <map>
#include <regex>
#include <string>

#include "framework/device.hpp"

namespace framework::test {
namespace {

class FreshState final : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& /*test*/) override {
    UseCpu();
    SetRandomSeed(1);
  }
};

// Prints the results under --gtest_brief, where GoogleTest's own printer spends two lines on every skipped test.
class BriefPrinter final : public testing::EmptyTestEventListener {
  void OnTestEnd(const testing::TestInfo& test) override {
    const testing::TestResult& result = *test.result();
    if (!result.Failed()) return;
    std::cout << "FAILED " << test.test_suite_name() << '.' << test.name() << '\n';
    for (int i = 0; i < result.total_part_count(); ++i) {
      if (result.GetTestPartResult(i).failed()) std::cout << result.GetTestPartResult(i);
    }
  }

  void OnTestSuiteEnd(const testing::TestSuite& suite) override {
    std::cout << suite.name() << ": " << suite.successful_test_count() << " passed";
    if (suite.failed_test_count() > 0) std::cout << ", " << suite.failed_test_count() << " FAILED";
    if (suite.skipped_test_count() > 0) std::cout << ", " << suite.skipped_test_count() << " skipped";
    std::cout << '\n' << std::flush;
  }
};

class Summary final : public testing::EmptyTestEventListener {
 public:
  // Where DEMITASSE_EXPECTED_SKIPS is set, the reason for each skip has to match that pattern.
  bool SkipsWereExpected() const {
    const char* expected = std::getenv("DEMITASSE_EXPECTED_SKIPS");
    bool all_expected = true;
    for (const auto& [reason, count] : skip_reasons_) {
      if (expected == nullptr || std::regex_search(reason, std::regex(expected))) continue;
      std::cout << "FAILED: this skip was not expected: " << reason << '\n';
      all_expected = false;
    }
    return all_expected;
  }

 private:
  void OnTestPartResult(const testing::TestPartResult& part) override {
    if (part.skipped()) ++skip_reasons_[part.message()];
  }

  void OnTestProgramEnd(const testing::UnitTest& tests) override {
    std::cout << '\n';
    for (const auto& [reason, count] : skip_reasons_) std::cout << "Skipped " << count << ": " << reason << '\n';
    std::cout << tests.successful_test_count() << " passed, " << tests.failed_test_count() << " failed, "
              << tests.skipped_test_count() << " skipped\n";
  }

  std::map<std::string, int> skip_reasons_;
};

}  // namespace
}  // namespace framework::test

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  google::InitGoogleLogging(argv[0]);
  // The log always reaches LogCapture, but reaches the terminal only with GLOG_logtostderr=1.
  for (const auto severity : {google::GLOG_INFO, google::GLOG_WARNING, google::GLOG_ERROR, google::GLOG_FATAL}) {
    google::SetLogDestination(severity, "");
  }
  FLAGS_minloglevel = google::GLOG_INFO;

  testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
  if (testing::GTEST_FLAG(brief)) {
    delete listeners.Release(listeners.default_result_printer());
    listeners.Append(new framework::test::BriefPrinter);
  }
  listeners.Append(new framework::test::FreshState);
  auto* summary = new framework::test::Summary;
  listeners.Append(summary);
  return RUN_ALL_TESTS() == 0 && summary->SkipsWereExpected() ? EXIT_SUCCESS : EXIT_FAILURE;
}

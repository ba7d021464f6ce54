// The Windows build, under Wine.
#include <gmock/gmock.h>

#include "tests/support/require.h"
#include "tests/wine/wine.h"

namespace gcevents::test {
namespace {

TEST(Windows, ItsOwnTestsPass) {
  REQUIRE_WINE();
  std::vector<std::string> programs;
  for (const auto& entry : std::filesystem::directory_iterator(WindowsPrograms())) {
    const std::string name = entry.path().filename();
    if (!name.ends_with("_test.exe") && !name.ends_with("_tests.exe")) continue;
    programs.push_back(name);
    const Outcome outcome = RunCommand(UnderWine(name, {"--gtest_brief=1"}));
    EXPECT_EQ(outcome.status, 0) << name << '\n' << outcome.out << outcome.err;
    EXPECT_THAT(outcome.out, testing::HasSubstr("[  PASSED  ]")) << name;
  }
  EXPECT_THAT(programs, testing::Contains("etw_test.exe"));
}

}  // namespace
}  // namespace gcevents::test

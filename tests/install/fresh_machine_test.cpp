// The README's two commands, in a minimal Debian root.
#include <gmock/gmock.h>
#include <unistd.h>

#include "tests/install/checkout.h"
#include "tests/support/require.h"

namespace gcevents::test {
namespace {

// Runs in a mount namespace of its own, so none of these mounts outlives it.
constexpr const char* kScript = R"script(
debootstrap --variant=minbase bookworm . >&2
cp /etc/hosts etc/
mount --bind . .
cd "$PWD"
for folder in dev proc sys; do mount --rbind /$folder $folder; done
env -i PATH=/usr/sbin:/usr/bin HOME=/root chroot . sh -ec 'cd /project; ./run demo; ./run test'
)script";

TEST(FreshMachine, RunsTheDemoAndTheTests) {
  REQUIRE_TOOL("debootstrap");
  if (geteuid() != 0) GTEST_SKIP() << "needs root";
  const TempDir root;
  CopySources(root / "project");
  const Outcome outcome =
      Process({{"unshare", "--mount", "sh", "-ec", kScript}, {}, root.path()}).Wait(std::chrono::minutes(58));
  ASSERT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  EXPECT_THAT(outcome.out, testing::HasSubstr("GCStart"));
  EXPECT_THAT(outcome.out, testing::HasSubstr("100% tests passed"));
}

}  // namespace
}  // namespace gcevents::test

// The README's two commands, in a minimal Debian root.
#include <gmock/gmock.h>
#include <unistd.h>

#include "tests/install/checkout.h"
#include "tests/support/require.h"

namespace gcevents::test {
namespace {

// The root gets its packages from where this machine does, and runs in a mount namespace of its own.
constexpr const char* kScript = R"script(
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -n 1)
eval "$(apt-config shell http_proxy Acquire::http::Proxy)"
http_proxy=${http_proxy:-} debootstrap --variant=minbase bookworm . $mirror >&2
apt-config dump | grep -i '^Acquire::.*proxy' > etc/apt/apt.conf.d/proxy || true
cp /etc/hosts etc/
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

#include "tests/generator/manifests.h"
#include "tests/support/require.h"

namespace gcevents::test {
namespace {

void ExpectAllCompile(const char* compiler) {
  REQUIRE_REAL_MANIFESTS();
  REQUIRE_TOOL(compiler);
  int compiled = 0;
  for (const std::filesystem::path& manifest : std::filesystem::directory_iterator(*RealManifestsDir())) {
    if (manifest.extension() != ".man") continue;
    const TempDir folder;
    Generate(manifest, folder);
    const Outcome outcome = RunCommand(
        CompileCommand(compiler, folder, folder / "my/events.cpp", {"-O2", "-c", "-o", folder / "events.o"}));
    EXPECT_EQ(outcome.status, 0) << manifest << ":\n" << outcome.err;
    ++compiled;
  }
  EXPECT_GT(compiled, 0);
}

TEST(RealManifests, CompileWithoutWarningsUnderGcc) { ExpectAllCompile("g++"); }
TEST(RealManifests, CompileWithoutWarningsUnderClang) { ExpectAllCompile("clang++"); }

}  // namespace
}  // namespace gcevents::test

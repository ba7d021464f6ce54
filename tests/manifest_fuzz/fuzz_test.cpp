#include <gtest/gtest.h>

#include "tests/manifest_fuzz/exercise.h"
#include "tests/support/files.h"

namespace gcevents::test {
namespace {

TEST(ManifestFuzz, SeededEditsAreAcceptedOrRefusedCleanly) {
  for (const char* seed : {"tests/diff/shipped.man", "tests/roundtrip/schema.man"}) {
    const std::string original = ReadFile(SourceDir() / seed);
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
    std::string text;
    int accepted = 0;
    for (int i = 0; i < 1000; ++i) {
      if (i % 50 == 0) text = original;
      const std::string edited = MutateManifest(text, random);
      bool is_valid = false;
      ASSERT_NO_THROW(is_valid = ExerciseManifest(edited)) << edited;
      if (!is_valid) continue;
      text = edited;  // Edits pile up.
      ++accepted;
    }
    EXPECT_GT(accepted, 100);
    EXPECT_LT(accepted, 900);
  }
}

}  // namespace
}  // namespace gcevents::test

// Lets a test state what it needs from outside.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>

#include "tests/support/process.h"

// Skips the test if `program` is not installed, except in CI, where that is a failure.
#define REQUIRE_TOOL(program)                                                   \
  if (!::gcevents::test::IsOnPath(program)) {                                   \
    if (std::getenv("CI") != nullptr) FAIL() << (program) << " is not on PATH"; \
    GTEST_SKIP() << "needs " << (program) << ", which is not on PATH";          \
  }

#define REQUIRE_REAL_MANIFESTS()             \
  if (!::gcevents::test::RealManifestsDir()) \
  GTEST_SKIP() << "needs other projects' manifests: configure with -DGCEVENTS_REAL_MANIFESTS=DIR"

// For a test that forks while other threads run.
#define REQUIRE_FORK() \
  if (::gcevents::test::IsSanitized()) GTEST_SKIP() << "a sanitizer's own locks do not survive a fork"

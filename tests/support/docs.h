// Lets tests run what the manual shows.
#pragma once

#include <string>
#include <vector>

#include "tests/support/process.h"

namespace gcevents::test {

// The fenced blocks of `language` in docs/`page`, in order.
std::vector<std::string> CodeBlocks(const std::string& page, const std::string& language);

// Runs `script` in `folder` up to its first failure, with our programs and the dotnet tools on PATH.
Command AsTyped(const std::string& script, const std::filesystem::path& folder);

}  // namespace gcevents::test

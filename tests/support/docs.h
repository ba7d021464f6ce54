// Lets tests run what the manual shows.
#pragma once

#include <string>
#include <vector>

namespace gcevents::test {

// The fenced blocks of `language` in docs/`page`, in order.
std::vector<std::string> CodeBlocks(const std::string& page, const std::string& language);

}  // namespace gcevents::test

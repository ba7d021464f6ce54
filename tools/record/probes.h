// Finds the USDT probes that a command may hit.
#pragma once

#include <cstdint>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

namespace gcevents::tools {

struct Probe {
  std::string name;               // "provider:event"
  std::uint64_t site_offset = 0;  // Both in the file.
  std::uint64_t semaphore_offset = 0;
  std::vector<std::string> operands;  // Such as "%rdi", without their sizes.
};

// Those with a semaphore. None, unless the file is 64-bit ELF.
std::vector<Probe> ReadProbes(const std::filesystem::path& file);

// The ELF files that `words` name, as paths or as programs on PATH, and the libraries that these link.
// Looking at every word sees through wrappers such as env and taskset.
std::set<std::filesystem::path> ModulesOf(const std::vector<std::string>& words);

}  // namespace gcevents::tools

// Finds and loads the GC that the program would have run on without the bridge.
#pragma once

#include <filesystem>

#include "gc/clr/interface.h"

namespace gcevents::clr {

struct RealGc {
  std::filesystem::path file;
  VersionInfo version;
  InitializeFunction* initialize;
};

// Throws std::runtime_error.
RealGc LoadGc(const std::filesystem::path& file, const VersionInfo& runtime_version);

// The folder of the library or program that holds `address`.
std::filesystem::path FolderOf(const void* address);

// What the environment says, or else the runtime's standalone copy of its built-in GC.
std::filesystem::path GcFromEnvironment(const std::filesystem::path& runtime_folder);

// The same once the program's runtimeconfig.json is taken into account, which only the runtime can tell.
std::filesystem::path GcFromSettings(const std::filesystem::path& runtime_folder,
                                     const ForeignObject& runtime);

}  // namespace gcevents::clr

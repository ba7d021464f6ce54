#pragma once

#include <filesystem>
#include <optional>

namespace gcevents::tools {

// The library that .NET loads as its GC, if it was built or installed along with this program.
std::optional<std::filesystem::path> BridgePath();

}  // namespace gcevents::tools

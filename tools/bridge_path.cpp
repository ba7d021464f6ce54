#include "tools/bridge_path.h"

#include "gc/clr/names.h"

namespace gcevents::tools {

namespace fs = std::filesystem;

std::optional<fs::path> BridgePath() {
  const fs::path programs = fs::read_symlink("/proc/self/exe").parent_path();
  for (const char* libraries : {GCEVENTS_INSTALLED_LIBRARIES, "../lib"}) {
    const fs::path bridge = programs / libraries / clr::kBridgeFile;
    if (fs::exists(bridge)) return fs::canonical(bridge);
  }
  return std::nullopt;
}

}  // namespace gcevents::tools

#include "tools/command.h"

#include "tools/embedded_manifest.h"

namespace gcevents::tools {

const manifest::Manifest& BuiltInManifest() {
  static const manifest::Manifest parsed =
      manifest::Parse({std::string(kManifest[0].first), kManifest[0].second});
  return parsed;
}

}  // namespace gcevents::tools

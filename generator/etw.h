// What the ETW templates need: each provider's own manifest, and the providers of the WPR profile.
#pragma once

#include "generator/manifest.h"

namespace gcevents::model {

// For each provider, a manifest of it alone, as TraceEvent takes only one from a manifest.
std::vector<std::string> EtwManifests(const manifest::Manifest& manifest);

// One of those as C++ string literals, each of which is one chunk in a trace.
std::vector<std::string> EtwChunks(std::string_view text);

// What WPR is to ask of a provider; 0 leaves it out. That is its default keywords, unless no provider has
// any, since a profile cannot be empty.
std::uint64_t WprKeywords(const manifest::Manifest& manifest, const manifest::Provider& provider);

}  // namespace gcevents::model

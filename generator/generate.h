#pragma once

#include <filesystem>
#include <string>

namespace gcevents::generator {

// Writes events.h, events.cpp and the other outputs into `folder`/`space`, and leaves alone those that
// would not change. An empty `space` is taken from the manifest's file name. Nothing is written unless
// all of it could be rendered. Throws manifest::InvalidManifest, and others for any other failure.
void Generate(const std::filesystem::path& manifest, const std::filesystem::path& folder, std::string space);

}  // namespace gcevents::generator

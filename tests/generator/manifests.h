// Makes manifests, and compiles what is generated from them.
#pragma once

#include "tests/support/process.h"

namespace gcevents::test {

// A manifest with one provider, called P. `body` starts on line 2, column 1.
std::string ManifestWith(const std::string& body);

// Has ten fields for each event, and a template for every two.
std::string ManifestOfSize(int events);

// Writes the code for `manifest` into `folder`, in namespace "my". Throws if that fails.
void Generate(const std::filesystem::path& manifest, const TempDir& folder);

// Compiles `source` against the code in `folder`, with warnings as errors.
Command CompileCommand(const std::string& compiler, const TempDir& folder,
                       const std::filesystem::path& source,
                       const std::vector<std::string>& flags = {"-fsyntax-only"});

}  // namespace gcevents::test

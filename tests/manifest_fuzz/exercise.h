// What the manifest fuzzer and its seeded test have in common.
#pragma once

#include <random>
#include <string>
#include <string_view>

namespace gcevents::test {

// Takes any bytes through the front end: parsing, the model, the templates' context and diff. Returns
// whether they are a valid manifest. Throws if the front end does anything but accept or refuse them.
bool ExerciseManifest(std::string_view bytes);

// One edit of the kind that leaves XML well formed, and so gets further than a changed byte would.
std::string MutateManifest(std::string text, std::mt19937& random);

}  // namespace gcevents::test

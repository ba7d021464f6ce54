// For the fuzzer, and for the tests that keep what it found.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tools/trace/reader.h"

namespace gcevents::test {

// With our manifest. `bytes` must outlive it.
trace::Reader ReaderOf(std::string_view bytes);

// Reads any bytes into every view at once. Throws std::logic_error if one writes JSON that is not valid.
void Exercise(std::string_view bytes);

// Small traces that use every part of the format.
std::vector<std::string> SampleTraces();

}  // namespace gcevents::test

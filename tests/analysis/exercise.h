// For the fuzzer, and for the tests that keep what it found.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tools/trace/reader.h"

namespace gcevents::test {

// With our manifest. `bytes` must outlive it.
trace::Reader ReaderOf(std::string_view bytes);

// Reads any bytes into the view that `choice` picks. Throws std::logic_error if that writes JSON which
// is not valid.
void Exercise(std::string_view bytes, std::size_t choice);

// Small traces that use every part of the format.
std::vector<std::string> SampleTraces();

}  // namespace gcevents::test

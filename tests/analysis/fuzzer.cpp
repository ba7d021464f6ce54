#include "tests/analysis/exercise.h"
#include "tests/support/files.h"

// Gives the corpus folder, which must be the last argument, the sample traces to start from.
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  const std::filesystem::path corpus = (*arguments)[*count - 1];
  if (!std::filesystem::is_directory(corpus)) return 0;
  int number = 0;
  for (const std::string& trace : gcevents::test::SampleTraces()) {
    gcevents::test::WriteFile(corpus / ("sample" + std::to_string(++number)), trace);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  gcevents::test::Exercise({bytes, size}, size);
  return 0;
}

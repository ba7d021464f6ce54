// The libFuzzer target for the manifest front end. CMakeLists.txt says how to run it.
#include <cstdint>

#include "tests/manifest_fuzz/exercise.h"

extern "C" {

std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t max_size);

[[gnu::visibility("default")]] std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size,
                                                                   std::size_t max_size, unsigned seed) {
  std::mt19937 random(seed);
  if (random() % 3 == 0) return LLVMFuzzerMutate(data, size, max_size);
  return gcevents::test::MutateManifest({data, size}, random).copy(data, max_size);
}

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  gcevents::test::ExerciseManifest({data, size});
  return 0;
}
}

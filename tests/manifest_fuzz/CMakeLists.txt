if(WIN32)
  return()
endif()

add_library(manifest_exercise STATIC exercise.cpp)
target_link_libraries(manifest_exercise PUBLIC gcevents_generator test_support)
gcevents_add_test(manifest_fuzz_test SOURCES fuzz_test.cpp LIBRARIES manifest_exercise)

# CXX=clang++ cmake -B build-fuzz -DGCEVENTS_BUILD_TESTS=ON -DGCEVENTS_SANITIZE=fuzzer-no-link,address,undefined
# cmake --build build-fuzz --target fuzz_manifest
# mkdir corpus && cp tests/diff/shipped.man tests/roundtrip/schema.man corpus
# build-fuzz/bin/fuzz_manifest -max_total_time=300 corpus
if(GCEVENTS_SANITIZE MATCHES fuzzer-no-link)
  add_executable(fuzz_manifest fuzzer.cpp)
  target_link_libraries(fuzz_manifest PRIVATE manifest_exercise)
  target_link_options(fuzz_manifest PRIVATE -fsanitize=fuzzer)
endif()

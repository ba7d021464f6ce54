if(WIN32 OR NOT GCEVENTS_BUILD_TOOLS)
  return()
endif()

add_library(test_traces STATIC exercise.cpp trace_builder.cpp)
target_link_libraries(test_traces PUBLIC gcevents_analysis gcevents_generator test_support nlohmann_json::nlohmann_json)

gcevents_add_test(analysis_test SOURCES dump_test.cpp stats_test.cpp traceevent_test.cpp
  LIBRARIES test_traces test_judge NEEDS gcevents_command dotnet_gcprogram)
gcevents_add_benchmark(stats SOURCES stats_bench.cpp
  LIBRARIES fmt::fmt test_judge NEEDS gcevents_command dotnet_gcprogram)

# CXX=clang++ cmake -B build-fuzz -DGCEVENTS_BUILD_TESTS=ON -DGCEVENTS_SANITIZE=fuzzer-no-link,address,undefined
# cmake --build build-fuzz --target fuzz_reader
# mkdir corpus && build-fuzz/bin/fuzz_reader -max_total_time=300 corpus
if(GCEVENTS_SANITIZE MATCHES fuzzer-no-link)
  add_executable(fuzz_reader fuzzer.cpp)
  target_link_libraries(fuzz_reader PRIVATE test_traces)
  target_link_options(fuzz_reader PRIVATE -fsanitize=fuzzer)
endif()

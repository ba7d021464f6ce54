add_library(test_support STATIC docs.cpp files.cpp)
set_source_files_properties(files.cpp PROPERTIES COMPILE_DEFINITIONS
  "GCEVENTS_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";GCEVENTS_BUILD_DIR=\"${PROJECT_BINARY_DIR}\";GCEVENTS_REAL_MANIFESTS=\"${GCEVENTS_REAL_MANIFESTS}\"")

if(NOT WIN32)
  target_sources(test_support PRIVATE lttng.cpp process.cpp)

  find_package(benchmark REQUIRED)
  add_library(bench_support STATIC EXCLUDE_FROM_ALL ratios.cpp)
  target_link_libraries(bench_support PUBLIC benchmark::benchmark)
endif()

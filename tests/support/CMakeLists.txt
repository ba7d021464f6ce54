add_library(test_support STATIC files.cpp)
string(COMPARE NOTEQUAL "${GCEVENTS_SANITIZE}" "" is_sanitized)
set_source_files_properties(files.cpp PROPERTIES COMPILE_DEFINITIONS
  "GCEVENTS_IS_SANITIZED=${is_sanitized};GCEVENTS_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";GCEVENTS_BUILD_DIR=\"${PROJECT_BINARY_DIR}\";GCEVENTS_REAL_MANIFESTS=\"${GCEVENTS_REAL_MANIFESTS}\"")

if(NOT WIN32)
  target_sources(test_support PRIVATE docs.cpp lttng.cpp process.cpp)

  add_executable(extract_example extract_example.cpp)
  target_link_libraries(extract_example PRIVATE test_support)

  add_library(bench_support STATIC EXCLUDE_FROM_ALL ratios.cpp)
  target_link_libraries(bench_support PUBLIC benchmark::benchmark)
endif()

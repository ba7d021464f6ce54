if(WIN32)
  return()
endif()

add_library(generator_test_support STATIC manifests.cpp)
target_link_libraries(generator_test_support PUBLIC test_support fmt::fmt)
set_source_files_properties(manifests.cpp PROPERTIES COMPILE_DEFINITIONS
  "RUNTIME_DEFINITIONS=\"$<JOIN:$<TARGET_PROPERTY:gcevents_runtime,INTERFACE_COMPILE_DEFINITIONS>, >\"")

gcevents_add_test(generator_tests SOURCES diagnostics_test.cpp etw_manifest_test.cpp generate_test.cpp
  LIBRARIES gcevents_generator generator_test_support pugixml::pugixml NEEDS gcevents_command gc_events_generate)
gcevents_add_test(real_manifest_tests FULL SOURCES real_manifests_test.cpp
  LIBRARIES generator_test_support NEEDS gcevents_command)

gcevents_add_benchmark(generator SOURCES bench.cpp LIBRARIES generator_test_support NEEDS gcevents_command)
target_compile_definitions(bench_generator PRIVATE "PYTHON=\"${GCEVENTS_PYTHON}\"")

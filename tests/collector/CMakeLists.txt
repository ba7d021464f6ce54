add_library(collector_mutation STATIC mutation.cpp)
target_link_libraries(collector_mutation PUBLIC gcevents::collector)
gcevents_add_test(collector_test SOURCES heap_test.cpp LIBRARIES collector_mutation)
# The sanitizers' own locks do not survive a fork among busy threads.
if(NOT WIN32 AND GCEVENTS_WITH_EVENTPIPE AND NOT GCEVENTS_SANITIZE)
  target_sources(collector_test PRIVATE fork_test.cpp)
endif()

if(NOT GCEVENTS_BUILD_TOOLS OR NOT GCEVENTS_WITH_EVENTPIPE)
  return()
endif()

gcevents_extract_example(example.cpp collector.md 0)
add_executable(collector_example example.cpp)
target_link_libraries(collector_example PRIVATE gcevents::collector)

gcevents_add_test(collector_events_test SOURCES events_test.cpp
  LIBRARIES collector_mutation gc_events gcevents_generator test_judge NEEDS collector_example gcevents_workload)
if(GCEVENTS_WITH_LTTNG AND NOT GCEVENTS_SANITIZE)
  target_sources(collector_events_test PRIVATE manifest_edit_test.cpp)
  set_source_files_properties(manifest_edit_test.cpp PROPERTIES COMPILE_DEFINITIONS
    "CMAKE_PROGRAM=\"${CMAKE_COMMAND}\";CXX_PROGRAM=\"${CMAKE_CXX_COMPILER}\";GENERATOR_PROGRAM=\"$<TARGET_FILE:gcevents::generate>\"")
endif()

add_executable(gcbench_with_events EXCLUDE_FROM_ALL gcbench_rounds.cpp)
target_link_libraries(gcbench_with_events PRIVATE gcevents::collector)
# Its own events.cpp takes the place of the library's.
add_executable(gcbench_without_events EXCLUDE_FROM_ALL gcbench_rounds.cpp ${PROJECT_SOURCE_DIR}/gc/collector/events.cpp)
target_compile_definitions(gcbench_without_events PRIVATE GCEVENTS_COMPILE_OUT)
target_link_libraries(gcbench_without_events PRIVATE gcevents::collector gc_events)
gcevents_add_benchmark(collector SOURCES bench.cpp LIBRARIES gcevents::collector gc
  NEEDS gcbench_with_events gcbench_without_events)

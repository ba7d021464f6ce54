if(NOT GCEVENTS_WITH_EVENTPIPE)
  return()
endif()

gcevents_add_events(piped_events MANIFEST piped.man NAMESPACE piped)
gcevents_add_test(eventpipe_session_tests SOURCES session_test.cpp LIBRARIES piped_events)
if(WIN32)
  return()
endif()

add_library(eventpipe_module MODULE module.cpp)
target_link_libraries(eventpipe_module PRIVATE piped_events gc_events)
set(module_path "MODULE_PATH=\"$<TARGET_FILE:eventpipe_module>\"")

add_executable(eventpipe_program program.cpp)
target_link_libraries(eventpipe_program PRIVATE piped_events Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(eventpipe_program PRIVATE ${module_path})
add_dependencies(eventpipe_program eventpipe_module)

gcevents_extract_example(example.cpp eventpipe.md 0)
add_executable(eventpipe_example example.cpp)
target_link_libraries(eventpipe_example PRIVATE gc_events)

gcevents_add_test(eventpipe_tests SOURCES trace_test.cpp program_test.cpp
  LIBRARIES piped_events test_judge NEEDS eventpipe_program eventpipe_example)

gcevents_add_benchmark(eventpipe SOURCES bench.cpp
  LIBRARIES piped_events gc_events ${CMAKE_DL_LIBS} NEEDS eventpipe_module)
if(TARGET bench_eventpipe)
  target_compile_definitions(bench_eventpipe PRIVATE ${module_path})
endif()

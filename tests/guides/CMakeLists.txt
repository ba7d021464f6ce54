if(NOT GCEVENTS_WITH_EVENTPIPE OR NOT GCEVENTS_BUILD_TOOLS OR GCEVENTS_SANITIZE)
  return()
endif()

gcevents_extract_example(fire.inc ../README.md 0)
gcevents_extract_example(open_diagnostics.inc live-diagnostics.md 0)
gcevents_extract_example(read_counters.inc live-diagnostics.md 1)
gcevents_extract_example(own_collector.inc heap-snapshots.md 0)

gcevents_add_test(guides_test
  SOURCES guides_test.cpp fire.inc open_diagnostics.inc read_counters.inc own_collector.inc
  LIBRARIES gcevents::collector NEEDS dotnet_gcprogram dotnet_tools gcevents_product)
target_include_directories(guides_test SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

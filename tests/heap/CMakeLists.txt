if(NOT GCEVENTS_WITH_EVENTPIPE OR NOT GCEVENTS_BUILD_TOOLS OR NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
  return()
endif()

gcevents_add_test(heap_test SOURCES genaware_test.cpp snapshot_test.cpp
  LIBRARIES gcevents::collector gcevents_generator gcevents_trace test_judge
  NEEDS dotnet_gcprogram dotnet_tools gcevents_command gcevents_workload)
gcevents_add_benchmark(heap SOURCES bench.cpp LIBRARIES gcevents::collector gcevents_generator gcevents_trace test_judge
  NEEDS dotnet_gcprogram gcevents_command)

gcevents_add_test(gc_model_test SOURCES model_test.cpp LIBRARIES gcevents_gc_model gc_events)

if(NOT GCEVENTS_WITH_EVENTPIPE OR NOT GCEVENTS_BUILD_TOOLS OR NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
  return()
endif()

gcevents_add_test(live_test SOURCES counters_test.cpp socket_test.cpp tools_test.cpp
  LIBRARIES gcevents_collector gcevents_diagnostics test_judge NEEDS dotnet_tools gcevents_workload)
gcevents_add_benchmark(counters SOURCES counters_bench.cpp LIBRARIES gcevents_collector gcevents_diagnostics)

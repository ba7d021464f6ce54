# .NET cannot load a library that was built with a sanitizer.
if(NOT TARGET gcevents_clr OR NOT GCEVENTS_BUILD_TOOLS OR GCEVENTS_SANITIZE)
  return()
endif()

add_library(bridge_support STATIC support.cpp)
target_link_libraries(bridge_support PUBLIC test_judge)
target_compile_definitions(bridge_support PUBLIC
  GCEVENTS_WITH_LTTNG=$<BOOL:${GCEVENTS_WITH_LTTNG}> GCEVENTS_WITH_USDT=$<BOOL:${GCEVENTS_WITH_USDT}>)
add_dependencies(bridge_support gcevents_clr dotnet_gcprogram)

add_library(forwarding_gc OBJECT forwarding_gc.cpp ${PROJECT_SOURCE_DIR}/gc/clr/real_gc.cpp)
target_link_libraries(forwarding_gc PUBLIC ${CMAKE_DL_LIBS})
add_library(probe_gc MODULE probe_gc.cpp)
target_link_libraries(probe_gc PRIVATE forwarding_gc)
add_library(side_by_side MODULE EXCLUDE_FROM_ALL side_by_side.cpp)
target_link_libraries(side_by_side PRIVATE forwarding_gc gc_events)

gcevents_add_test(bridge_test UPROBES SOURCES proof_test.cpp run_test.cpp
  LIBRARIES bridge_support gc_events_headers gcevents_generator NEEDS gcevents_command gcevents_workload probe_gc dotnet_tools)
gcevents_add_test(bridge_full_test UPROBES FULL SOURCES full_test.cpp LIBRARIES bridge_support NEEDS bridge_test analysis_test)
gcevents_add_benchmark(bridge SOURCES bench.cpp LIBRARIES bridge_support NEEDS side_by_side)

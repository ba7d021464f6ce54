# Windows programs. On Linux, tests/wine builds and runs them.
if(NOT GCEVENTS_WITH_ETW)
  return()
endif()

add_library(etw_stand_in SHARED stand_in.cpp)
target_link_libraries(etw_stand_in PUBLIC gcevents::runtime)

gcevents_add_events(etw_events MANIFEST etw.man NAMESPACE etw)
add_library(etw_module SHARED module.cpp)
set_target_properties(etw_module PROPERTIES PREFIX "")
target_link_libraries(etw_module PRIVATE etw_events)

gcevents_add_test(etw_test SOURCES etw_test.cpp LIBRARIES etw_events etw_stand_in gc_events NEEDS etw_module)

add_executable(etw_timing timing.cpp)
target_link_libraries(etw_timing PRIVATE etw_stand_in gc_events)

add_library(etw_with_stand_in OBJECT with_stand_in.cpp)
target_link_libraries(etw_with_stand_in PUBLIC etw_stand_in)

add_executable(etw_collect collect.cpp)
target_link_libraries(etw_collect PRIVATE etw_with_stand_in gcevents::collector)

# The round-trip tests' program, which fires every event. Only a native build can write its source.
if(GCEVENTS_FIRING_SOURCE)
  add_executable(etw_fire_all ${GCEVENTS_FIRING_SOURCE})
  target_compile_options(etw_fire_all PRIVATE -O0)
  target_link_libraries(etw_fire_all PRIVATE etw_with_stand_in gc_events)
endif()

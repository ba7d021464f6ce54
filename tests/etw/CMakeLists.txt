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

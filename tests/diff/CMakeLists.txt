if(NOT GCEVENTS_BUILD_TOOLS)
  return()
endif()

# The tests do not build if our own manifest breaks what has shipped. Only the check runs: nothing is compiled.
gcevents_add_events(guarded_events MANIFEST ${PROJECT_SOURCE_DIR}/manifest/gc-events.man
  BASELINE ${PROJECT_SOURCE_DIR}/manifest/baseline.man)
set_target_properties(guarded_events PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)

gcevents_add_test(diff_test SOURCES diff_test.cpp LIBRARIES gcevents_generator
  NEEDS gcevents_command gcevents_generate guarded_events_generate)
target_compile_definitions(diff_test PRIVATE "CMAKE_COMMAND=\"${CMAKE_COMMAND}\"")

if(NOT GCEVENTS_BUILD_TOOLS)
  return()
endif()

gcevents_add_test(diff_test SOURCES diff_test.cpp LIBRARIES gcevents_generator
  NEEDS gcevents_command gcevents_generate)
target_compile_definitions(diff_test PRIVATE "CMAKE_COMMAND=\"${CMAKE_COMMAND}\"")

if(NOT GCEVENTS_WITH_LTTNG)
  return()
endif()

add_executable(lttng_program program.cpp)
target_link_libraries(lttng_program PRIVATE sample_events ${CMAKE_DL_LIBS})
add_library(lttng_module MODULE module.cpp)
target_link_libraries(lttng_module PRIVATE sample_events)
target_compile_definitions(lttng_program PRIVATE "MODULE_PATH=\"$<TARGET_FILE:lttng_module>\"")
add_dependencies(lttng_program lttng_module)

gcevents_add_test(lttng_tests SOURCES lttng_test.cpp NEEDS lttng_program)

gcevents_add_benchmark(lttng SOURCES bench.cpp hand_written.cpp LIBRARIES gc_events PkgConfig::LTTNG_UST)

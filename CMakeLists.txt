cmake_minimum_required(VERSION 3.22)
project(gcevents VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "Typed GC events for EventPipe, LTTng, perf and ETW, from one manifest")

include(CMakeDependentOption)
include(GNUInstallDirs)

option(GCEVENTS_WITH_EVENTPIPE "Build the EventPipe backend" ON)
cmake_dependent_option(GCEVENTS_WITH_LTTNG "Build the LTTng backend" ON "CMAKE_SYSTEM_NAME STREQUAL Linux" OFF)
cmake_dependent_option(GCEVENTS_WITH_USDT "Build USDT probes" ON
  "CMAKE_SYSTEM_NAME STREQUAL Linux;CMAKE_SIZEOF_VOID_P EQUAL 8" OFF)
cmake_dependent_option(GCEVENTS_WITH_ETW "Build the ETW backend" ON WIN32 OFF)
cmake_dependent_option(GCEVENTS_BUILD_TOOLS "Build the gcevents command" ${PROJECT_IS_TOP_LEVEL} "NOT WIN32" OFF)
option(GCEVENTS_BUILD_TESTS "Build the tests and benchmarks" OFF)
option(GCEVENTS_WERROR "Treat compiler warnings as errors" OFF)
set(GCEVENTS_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

include(cmake/AddEvents.cmake)
include(cmake/BuildSettings.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)

add_subdirectory(backends)
add_subdirectory(generator)
# A project that includes this one builds these only if it uses them.
if(NOT PROJECT_IS_TOP_LEVEL)
  set(on_demand EXCLUDE_FROM_ALL)
endif()
add_subdirectory(generated ${on_demand})
add_subdirectory(gc ${on_demand})
add_subdirectory(tools)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Install.cmake)
endif()
if(GCEVENTS_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

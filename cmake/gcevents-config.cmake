include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/gcevents-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/AddEvents.cmake)

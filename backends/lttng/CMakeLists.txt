find_package(PkgConfig REQUIRED)
pkg_check_modules(LTTNG_UST IMPORTED_TARGET GLOBAL lttng-ust>=2.13)
find_library(LTTNG_UST_TRACEPOINT_LIBRARY lttng-ust-tracepoint HINTS ${LTTNG_UST_LIBRARY_DIRS})
if(NOT LTTNG_UST_FOUND)
  message(FATAL_ERROR "Found no lttng-ust 2.13 or later. Install it (Debian: liblttng-ust-dev), or leave the "
    "backend out with -DGCEVENTS_WITH_LTTNG=OFF.")
endif()
target_sources(gcevents_runtime PRIVATE columns.cpp probe_provider.cpp tracepoints.cpp)
target_link_libraries(gcevents_runtime PRIVATE PkgConfig::LTTNG_UST ${LTTNG_UST_TRACEPOINT_LIBRARY})

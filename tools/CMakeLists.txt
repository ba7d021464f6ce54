if(NOT GCEVENTS_BUILD_TOOLS)
  return()
endif()

find_package(CLI11 REQUIRED)

add_subdirectory(trace)
add_subdirectory(workload)
add_subdirectory(analysis)
add_subdirectory(genaware)

add_executable(gcevents_command
  bridge_path.cpp
  check_command.cpp
  command.cpp
  command_line.cpp
  diff_command.cpp
  dump_command.cpp
  genaware_command.cpp
  generate_command.cpp
  main.cpp
  process.cpp
  record/lttng.cpp
  record/perf.cpp
  record/probes.cpp
  record/selection.cpp
  record/uprobes.cpp
  record_command.cpp
  run_command.cpp
  stats_command.cpp
  trace_input.cpp
)
add_executable(gcevents::command ALIAS gcevents_command)
set_target_properties(gcevents_command PROPERTIES OUTPUT_NAME gcevents EXPORT_NAME command)
target_link_libraries(gcevents_command PRIVATE CLI11::CLI11 gc_events_headers gcevents_analysis gcevents_genaware
  gcevents_generator pugixml::pugixml)
gcevents_embed(gcevents_command tools/embedded_manifest.h kManifest ${PROJECT_SOURCE_DIR}/manifest gc-events.man)
set_source_files_properties(command_line.cpp PROPERTIES
  COMPILE_DEFINITIONS "GCEVENTS_VERSION=\"${PROJECT_VERSION}\"")

file(RELATIVE_PATH installed_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_source_files_properties(bridge_path.cpp PROPERTIES
  COMPILE_DEFINITIONS "GCEVENTS_INSTALLED_LIBRARIES=\"${installed_libraries}\"")

gcevents_add_events(gc_events MANIFEST ${PROJECT_SOURCE_DIR}/manifest/gc-events.man NAMESPACE gc_events)
add_library(gcevents::gc_events ALIAS gc_events)
get_target_property(output_dir gc_events GCEVENTS_OUTPUT_DIR)

# The enums and constants alone, for programs that read traces and fire nothing.
add_library(gc_events_headers INTERFACE)
add_dependencies(gc_events_headers gc_events_generate)
target_include_directories(gc_events_headers INTERFACE
  $<BUILD_INTERFACE:${output_dir}/..> $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/backends/include>)

# The copies in this folder are never compiled. They let a review see what a manifest edit did.
add_custom_target(refresh-generated
  COMMAND ${CMAKE_COMMAND} -E copy_if_different events.h events.md events.wprp ${CMAKE_CURRENT_SOURCE_DIR}
  WORKING_DIRECTORY ${output_dir}
  VERBATIM)
add_dependencies(refresh-generated gc_events_generate)

# gcevents_add_events(<target> MANIFEST <file> [NAMESPACE <name>] [BASELINE <file>])
#
# Compiles a manifest into the static library <target>. What links it can include <NAMESPACE/events.h>.
# NAMESPACE defaults to the target's name. The event reference and the WPR profile are written beside the
# header, into the folder that the target's GCEVENTS_OUTPUT_DIR property names.
# BASELINE is the manifest as it shipped. The build fails if `gcevents diff` finds a breaking change from it.
function(gcevents_add_events target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "MANIFEST;NAMESPACE;BASELINE" "")
  if(NOT arg_MANIFEST OR DEFINED arg_UNPARSED_ARGUMENTS OR DEFINED arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "usage: gcevents_add_events(<target> MANIFEST <file> [NAMESPACE <name>] [BASELINE <file>])")
  endif()
  if(NOT DEFINED arg_NAMESPACE)
    string(MAKE_C_IDENTIFIER ${target} arg_NAMESPACE)
  endif()
  cmake_path(ABSOLUTE_PATH arg_MANIFEST)
  if(arg_BASELINE)
    cmake_path(ABSOLUTE_PATH arg_BASELINE)
  endif()
  set(generator gcevents::generate)
  if(GCEVENTS_GENERATOR)
    set(generator "${GCEVENTS_GENERATOR}")
  endif()

  set(root "${CMAKE_CURRENT_BINARY_DIR}/${target}.generated")
  string(REPLACE "::" "/" subfolder ${arg_NAMESPACE})
  set(folder "${root}/${subfolder}")
  # The stamp is what the build compares with the manifest. The generator leaves a file alone if it would
  # not change, and so only what an edit touched is compiled again.
  add_custom_command(
    OUTPUT "${root}/stamp"
    BYPRODUCTS "${folder}/events.h" "${folder}/events.cpp" "${folder}/events.md"
      "${folder}/etw_manifests.h" "${folder}/events.wprp"
    COMMAND "${generator}" "${arg_MANIFEST}" "${root}" ${arg_NAMESPACE} ${arg_BASELINE}
    COMMAND "${CMAKE_COMMAND}" -E touch "${root}/stamp"
    DEPENDS "${arg_MANIFEST}" ${arg_BASELINE} "${generator}"
    COMMENT "Generating ${subfolder}/events.h"
    VERBATIM)
  add_custom_target(${target}_generate DEPENDS "${root}/stamp")
  if(NOT TARGET gcevents_generate_all)
    add_custom_target(gcevents_generate_all) # For editors and linters, which need the headers but no build.
  endif()
  add_dependencies(gcevents_generate_all ${target}_generate)

  add_library(${target} STATIC "${folder}/events.cpp")
  add_dependencies(${target} ${target}_generate)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON GCEVENTS_OUTPUT_DIR "${folder}")
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${root}>")
  target_link_libraries(${target} PUBLIC gcevents::runtime)
endfunction()

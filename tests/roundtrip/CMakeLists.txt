# The firing programs have one thread.
if(WIN32 OR GCEVENTS_SANITIZE MATCHES thread)
  return()
endif()

# What a firing program passes, for any test that reads its events back.
add_library(roundtrip_samples STATIC samples.cpp)
target_link_libraries(roundtrip_samples PUBLIC gcevents_generator)

add_executable(write_firing_program write_program.cpp)
target_link_libraries(write_firing_program PRIVATE roundtrip_samples)

# bin/fire_<space> fires every event of a manifest. <space> is also the target that holds its generated
# code, and is made here unless it exists. The program's source is fire_<space>.cpp in this build folder.
function(add_firing_program space manifest)
  if(NOT TARGET ${space})
    gcevents_add_events(${space} MANIFEST ${manifest})
    set_target_properties(${space} PROPERTIES EXCLUDE_FROM_ALL ON)
    target_compile_options(${space} PRIVATE -O0)
  endif()
  add_custom_command(OUTPUT fire_${space}.cpp
    COMMAND write_firing_program ${manifest} ${space} fire_${space}.cpp
    DEPENDS write_firing_program ${manifest} VERBATIM)
  add_executable(fire_${space} EXCLUDE_FROM_ALL fire_${space}.cpp)
  target_link_libraries(fire_${space} PRIVATE ${space})
  target_compile_options(fire_${space} PRIVATE -O0)
endfunction()

add_firing_program(gc_events ${PROJECT_SOURCE_DIR}/manifest/gc-events.man)
add_firing_program(schema_cover ${CMAKE_CURRENT_SOURCE_DIR}/schema.man)
set(quick_programs fire_gc_events fire_schema_cover)

# Of other projects' manifests only .NET's is in the default build. The full test builds the rest.
add_custom_target(real_firing_programs)
if(GCEVENTS_REAL_MANIFESTS)
  file(GLOB manifests CONFIGURE_DEPENDS ${GCEVENTS_REAL_MANIFESTS}/*.man)
  foreach(manifest ${manifests})
    cmake_path(GET manifest STEM LAST_ONLY stem)
    string(MAKE_C_IDENTIFIER real_${stem} space)
    add_firing_program(${space} ${manifest})
    if(stem STREQUAL ClrEtwAll)
      list(APPEND quick_programs fire_${space})
    endif()
    add_dependencies(real_firing_programs fire_${space})
  endforeach()
endif()

add_library(roundtrip_readers STATIC babeltrace.cpp through_lttng.cpp through_traceevent.cpp)
target_link_libraries(roundtrip_readers PUBLIC roundtrip_samples test_support PRIVATE test_judge)
foreach(target roundtrip_samples roundtrip_readers write_firing_program)
  target_compile_options(${target} PRIVATE -O0)
endforeach()

set(backends EVENTPIPE=$<BOOL:${GCEVENTS_WITH_EVENTPIPE}> LTTNG=$<BOOL:${GCEVENTS_WITH_LTTNG}>)
list(TRANSFORM backends PREPEND ROUND_TRIP_)
target_compile_definitions(roundtrip_readers INTERFACE ${backends})

gcevents_add_test(roundtrip_test SOURCES roundtrip_test.cpp LIBRARIES roundtrip_readers NEEDS ${quick_programs})
gcevents_add_test(roundtrip_full_test FULL SOURCES full_test.cpp LIBRARIES roundtrip_readers)
target_compile_definitions(roundtrip_full_test PRIVATE "CMAKE_COMMAND=\"${CMAKE_COMMAND}\"")

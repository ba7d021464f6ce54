if(NOT GCEVENTS_WITH_USDT OR GCEVENTS_SANITIZE)
  return()
endif()

gcevents_add_events(usdt_events MANIFEST probes.man NAMESPACE probes)
target_compile_options(usdt_events PRIVATE -ffunction-sections -fdata-sections)
add_library(usdt_code OBJECT program.cpp)
target_link_libraries(usdt_code PUBLIC usdt_events)

# The same program three ways: position-independent, at a fixed address, and inside a shared library.
add_executable(usdt_program)
target_link_libraries(usdt_program PRIVATE usdt_code)
add_executable(usdt_fixed_program)
target_link_libraries(usdt_fixed_program PRIVATE usdt_code)
set_target_properties(usdt_fixed_program PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_link_options(usdt_fixed_program PRIVATE -no-pie LINKER:--gc-sections)
add_library(usdt_library SHARED)
target_link_libraries(usdt_library PRIVATE usdt_code)
target_link_options(usdt_library PRIVATE LINKER:--gc-sections)
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_executable(usdt_library_program ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
target_link_libraries(usdt_library_program PRIVATE usdt_library)

if(NOT GCEVENTS_BUILD_TOOLS)
  return()
endif()
add_library(usdt_support STATIC support.cpp)
target_link_libraries(usdt_support PUBLIC test_support)
add_library(old_kernel MODULE old_kernel.cpp)
target_link_libraries(old_kernel PRIVATE ${CMAKE_DL_LIBS})
gcevents_add_test(usdt_test UPROBES SOURCES every_event_test.cpp probes_test.cpp record_test.cpp
  LIBRARIES gcevents::runtime roundtrip_samples test_judge usdt_support
  NEEDS fire_gc_events fire_schema_cover gcevents_command gcevents_workload old_kernel
    usdt_program usdt_fixed_program usdt_library_program)
gcevents_add_benchmark(usdt SOURCES bench.cpp LIBRARIES gc_events usdt_support NEEDS gcevents_command)

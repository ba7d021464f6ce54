set(GCEVENTS_REAL_MANIFESTS "" CACHE PATH "A folder of other projects' manifests, such as ClrEtwAll.man, to test with")

find_package(GTest REQUIRED)
include(GoogleTest)

# gcevents_add_test(<name> SOURCES ... [LIBRARIES ...] [NEEDS <target>...] [FULL])
# A GoogleTest program. NEEDS names programs that it runs. FULL keeps it for `./run test --full`.
function(gcevents_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg FULL "" "SOURCES;LIBRARIES;NEEDS")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE test_support GTest::gmock_main ${arg_LIBRARIES})
  if(NOT MSVC AND NOT GCEVENTS_SANITIZE)
    target_compile_options(${name} PRIVATE -O0) # Optimizing assertions triples the build time.
  endif()
  if(arg_NEEDS)
    add_dependencies(${name} ${arg_NEEDS})
  endif()
  set(label quick)
  if(arg_FULL)
    set(label full)
  endif()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    PROPERTIES LABELS ${label} TIMEOUT $<IF:$<BOOL:${arg_FULL}>,3600,300>)
endfunction()

# gcevents_add_benchmark(<name> SOURCES ... [LIBRARIES ...] [NEEDS <target>...])
# A program, bin/bench_<name>, that `./run bench` builds and runs. It is no part of the default build.
add_custom_target(benchmarks)
function(gcevents_add_benchmark name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;NEEDS")
  if(CMAKE_CROSSCOMPILING)
    return()
  endif()
  find_package(benchmark REQUIRED)
  add_executable(bench_${name} EXCLUDE_FROM_ALL ${arg_SOURCES})
  target_link_libraries(bench_${name} PRIVATE test_support bench_support benchmark::benchmark ${arg_LIBRARIES})
  if(arg_NEEDS)
    add_dependencies(bench_${name} ${arg_NEEDS})
  endif()
  add_dependencies(benchmarks bench_${name})
endfunction()

# One folder for each part of the product, with its tests and benchmarks.
file(GLOB parts CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(part ${parts})
  cmake_path(GET part PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

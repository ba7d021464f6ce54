# Builds the project again with MinGW-w64, into windows/ in the build tree, and runs its tests under Wine.
if(WIN32 OR GCEVENTS_SANITIZE OR NOT GCEVENTS_BUILD_TOOLS)
  return()
endif()

# Without the compiler the target is empty, and the tests skip.
find_program(GCEVENTS_MINGW NAMES x86_64-w64-mingw32-g++-posix x86_64-w64-mingw32-g++)
set(tree ${PROJECT_BINARY_DIR}/windows)
if(GCEVENTS_MINGW)
  include(ExternalProject)
  ExternalProject_Add(windows_build
    SOURCE_DIR ${PROJECT_SOURCE_DIR} BINARY_DIR ${tree} BUILD_ALWAYS ON INSTALL_COMMAND ""
    CMAKE_ARGS --toolchain ${PROJECT_SOURCE_DIR}/cmake/mingw-w64.cmake
    CMAKE_CACHE_ARGS
      -DGCEVENTS_BUILD_TESTS:BOOL=ON
      -DGCEVENTS_WERROR:BOOL=${GCEVENTS_WERROR}
      -DGCEVENTS_GENERATOR:FILEPATH=$<TARGET_FILE:gcevents_generate>
      -DGCEVENTS_FIRING_SOURCE:FILEPATH=${PROJECT_BINARY_DIR}/tests/roundtrip/fire_gc_events.cpp
      "-DCMAKE_CXX_COMPILER_LAUNCHER:STRING=${CMAKE_CXX_COMPILER_LAUNCHER}"
    DEPENDS gcevents_generate fire_gc_events)

  # Windows looks for the compiler's libraries beside the programs.
  file(MAKE_DIRECTORY ${tree}/bin)
  foreach(library libgcc_s_seh-1.dll libstdc++-6.dll libwinpthread-1.dll)
    execute_process(COMMAND ${GCEVENTS_MINGW} -print-file-name=${library}
      OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE)
    file(CREATE_LINK ${path} ${tree}/bin/${library} SYMBOLIC)
  endforeach()
else()
  add_custom_target(windows_build)
endif()

add_library(wine_support STATIC wine.cpp)
target_link_libraries(wine_support PUBLIC test_support)
gcevents_add_test(wine_test SOURCES wine_test.cpp
  LIBRARIES pugixml::pugixml roundtrip_samples test_judge wine_support NEEDS windows_build)
gcevents_add_benchmark(etw SOURCES bench.cpp LIBRARIES wine_support NEEDS windows_build)

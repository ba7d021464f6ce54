# The run-time library. Each backend's folder adds its sources to it.
add_library(gcevents_runtime SHARED core/dispatch.cpp core/listener.cpp core/pages.cpp core/scratch.cpp
  core/text.cpp core/text_avx512.cpp)
add_library(gcevents::runtime ALIAS gcevents_runtime)
set_target_properties(gcevents_runtime PROPERTIES
  OUTPUT_NAME gcevents EXPORT_NAME runtime VERSION ${PROJECT_VERSION} SOVERSION 0)
target_compile_features(gcevents_runtime PUBLIC cxx_std_20)
target_compile_definitions(gcevents_runtime PRIVATE GCEVENTS_BUILDING_RUNTIME)
target_include_directories(gcevents_runtime PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(gcevents_runtime PRIVATE Threads::Threads)
if(NOT WIN32)
  # Its threads and thread-exit handlers outlive a dlclose. Binding at load time keeps the dynamic
  # linker out of signal handlers.
  target_link_options(gcevents_runtime PRIVATE LINKER:-z,nodelete LINKER:-z,now)
endif()

foreach(backend eventpipe lttng usdt etw)
  string(TOUPPER GCEVENTS_WITH_${backend} option)
  if(${option})
    add_subdirectory(${backend})
    target_compile_definitions(gcevents_runtime PUBLIC ${option}=1)
  else()
    target_compile_definitions(gcevents_runtime PUBLIC ${option}=0)
  endif()
endforeach()

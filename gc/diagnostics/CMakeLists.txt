# From GC events to records and summaries. It serves recorded traces too, so it does not link the
# run-time library.
add_library(gcevents_gc_model STATIC binding.cpp model.cpp summary.cpp timeline.cpp)
add_library(gcevents::gc_model ALIAS gcevents_gc_model)
set_target_properties(gcevents_gc_model PROPERTIES EXPORT_NAME gc_model)
target_compile_features(gcevents_gc_model PUBLIC cxx_std_20)
target_include_directories(gcevents_gc_model PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/gc/include> $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/backends/include>)
target_link_libraries(gcevents_gc_model PRIVATE $<BUILD_INTERFACE:gc_events_headers>)

# What a running process offers to those who look into it.
add_library(gcevents_diagnostics STATIC counters.cpp gcdump.cpp genaware_settings.cpp heap_diagnostics.cpp
  $<IF:$<BOOL:${WIN32}>,process_windows.cpp,process_posix.cpp>)
add_library(gcevents::diagnostics ALIAS gcevents_diagnostics)
set_target_properties(gcevents_diagnostics PROPERTIES EXPORT_NAME diagnostics)
target_link_libraries(gcevents_diagnostics PUBLIC gcevents_gc_model gc_events PRIVATE Threads::Threads)

if(GCEVENTS_WITH_EVENTPIPE)
  target_sources(gcevents_diagnostics PRIVATE genaware_trace.cpp heap_events.cpp snapshot_requests.cpp)
endif()

if(GCEVENTS_WITH_EVENTPIPE AND CMAKE_SYSTEM_NAME STREQUAL Linux)
  target_sources(gcevents_diagnostics PRIVATE counter_publisher.cpp diagnostics.cpp ipc.cpp server.cpp socket.cpp)
  target_link_libraries(gcevents_diagnostics PRIVATE $<BUILD_INTERFACE:gcevents_utfcpp>)
  target_compile_definitions(gcevents_diagnostics PRIVATE GCEVENTS_VERSION="${PROJECT_VERSION}")
else()
  target_sources(gcevents_diagnostics PRIVATE no_diagnostics.cpp)
endif()

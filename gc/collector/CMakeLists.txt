add_library(gcevents_collector STATIC
  allocation.cpp collection.cpp events.cpp fork.cpp frozen.cpp handles.cpp heap.cpp snapshot.cpp spaces.cpp
  threads.cpp walk.cpp $<IF:$<BOOL:${WIN32}>,os_windows.cpp,os_posix.cpp>)
add_library(gcevents::collector ALIAS gcevents_collector)
set_target_properties(gcevents_collector PROPERTIES EXPORT_NAME collector)
target_compile_features(gcevents_collector PUBLIC cxx_std_20)
target_include_directories(gcevents_collector PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/gc/include>)
target_link_libraries(gcevents_collector PUBLIC gcevents_diagnostics Threads::Threads PRIVATE gc_events)
if(GCEVENTS_WITH_USDT)
  # So that `perf record -g` gets from an event to the code that allocated.
  target_compile_options(gcevents_collector PRIVATE -fno-omit-frame-pointer)
endif()

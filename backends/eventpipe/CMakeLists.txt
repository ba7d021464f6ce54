target_sources(gcevents_runtime PRIVATE
  buffers.cpp clock.cpp environment.cpp fire.cpp metadata.cpp nettrace.cpp output.cpp registry.cpp
  session.cpp writer.cpp)
if(WIN32)
  target_sources(gcevents_runtime PRIVATE file_windows.cpp os_windows.cpp)
  target_link_libraries(gcevents_runtime PRIVATE synchronization)
else()
  target_sources(gcevents_runtime PRIVATE file_linux.cpp os_linux.cpp)
endif()

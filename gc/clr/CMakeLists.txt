if(NOT (CMAKE_SYSTEM_NAME STREQUAL Linux AND CMAKE_SIZEOF_VOID_P EQUAL 8 AND GCEVENTS_WITH_EVENTPIPE))
  return()
endif()

# .NET loads it by its path; nothing links it.
add_library(gcevents_clr MODULE bridge.cpp program.cpp real_gc.cpp sink.cpp switches.cpp)
set_target_properties(gcevents_clr PROPERTIES OUTPUT_NAME gcevents-clr EXPORT_NAME clr INSTALL_RPATH $ORIGIN)
target_link_libraries(gcevents_clr PRIVATE gc_events gcevents_diagnostics Threads::Threads ${CMAKE_DL_LIBS})

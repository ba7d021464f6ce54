target_sources(gcevents_runtime PRIVATE etw.cpp)
target_link_libraries(gcevents_runtime PRIVATE advapi32)

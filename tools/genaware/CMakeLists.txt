# What `gcevents genaware` makes of a trace.
add_library(gcevents_genaware STATIC holders.cpp report.cpp snapshot.cpp)
target_link_libraries(gcevents_genaware PUBLIC gcevents_analysis PRIVATE gc_events_headers)

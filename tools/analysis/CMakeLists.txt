# What dump, stats and report make of a trace.
add_library(gcevents_analysis STATIC
  allocation.cpp dump.cpp enum_names.cpp filter.cpp gc_analysis.cpp gc_rows.cpp gc_words.cpp output.cpp
  payload.cpp perfetto.cpp report.cpp stats.cpp table.cpp)
gcevents_embed(gcevents_analysis tools/analysis/report_page.h kEmbedded ${CMAKE_CURRENT_SOURCE_DIR} report.html)
target_link_libraries(gcevents_analysis PUBLIC gcevents_trace PRIVATE gcevents_generator)

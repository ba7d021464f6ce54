# The nettrace reader.
add_library(gcevents_trace STATIC
  blocks.cpp catalog.cpp metadata.cpp reader.cpp text.cpp time_order.cpp type_table.cpp)
target_link_libraries(gcevents_trace PUBLIC gcevents_gc_model fmt::fmt PRIVATE gcevents_utfcpp)

# From GC events to records and summaries. It serves recorded traces too, so it does not link the
# run-time library.
add_library(gcevents_gc_model STATIC binding.cpp summary.cpp)
add_library(gcevents::gc_model ALIAS gcevents_gc_model)
set_target_properties(gcevents_gc_model PROPERTIES EXPORT_NAME gc_model)
target_compile_features(gcevents_gc_model PUBLIC cxx_std_20)
target_include_directories(gcevents_gc_model PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/gc/include> $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/backends/include>)

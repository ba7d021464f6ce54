add_executable(gcevents_workload main.cpp cache.cpp gcbench.cpp leak.cpp)
set_target_properties(gcevents_workload PROPERTIES OUTPUT_NAME gcevents-workload)
target_link_libraries(gcevents_workload PRIVATE gcevents::collector CLI11::CLI11)
target_compile_options(gcevents_workload PRIVATE -fno-omit-frame-pointer) # For `perf record -g`.

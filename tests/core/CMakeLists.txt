gcevents_add_events(sample_events MANIFEST sample.man NAMESPACE sample)
gcevents_add_test(core_tests SOURCES fire_test.cpp LIBRARIES sample_events)

if(NOT WIN32)
  gcevents_add_test(text_tests SOURCES text_test.cpp LIBRARIES gcevents::runtime gcevents_utfcpp)

  foreach(program without_events with_events)
    add_executable(${program} EXCLUDE_FROM_ALL start_up.cpp)
  endforeach()
  target_link_libraries(with_events PRIVATE gc_events)
  target_compile_definitions(with_events PRIVATE WITH_EVENTS)
  gcevents_add_benchmark(start_up SOURCES bench.cpp NEEDS without_events with_events)
endif()

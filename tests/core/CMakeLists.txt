gcevents_add_events(sample_events MANIFEST sample.man NAMESPACE sample)
gcevents_add_test(core_tests SOURCES fire_test.cpp LIBRARIES sample_events)

if(NOT WIN32)
  gcevents_add_test(text_tests SOURCES text_test.cpp LIBRARIES gcevents::runtime gcevents_utfcpp)
endif()

# These build programs of their own, which could not load sanitized libraries.
if(WIN32 OR GCEVENTS_SANITIZE)
  return()
endif()

gcevents_add_test(install_tests SOURCES install_test.cpp NEEDS gcevents_product dotnet_gcprogram LIBRARIES test_judge)
gcevents_add_test(fresh_machine_tests FULL SOURCES fresh_machine_test.cpp)

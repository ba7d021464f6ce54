# The libraries that several folders use. A cross build has no generator and no tools.
find_package(Threads REQUIRED)

if(NOT CMAKE_CROSSCOMPILING)
  find_package(fmt REQUIRED)
  find_package(nlohmann_json REQUIRED)
  find_package(pugixml REQUIRED)
endif()

# By its header, so as not to depend on what a release of utfcpp calls its target.
if(NOT (CMAKE_CROSSCOMPILING AND WIN32))
  find_path(UTFCPP_INCLUDE_DIR utf8.h PATH_SUFFIXES utf8cpp REQUIRED)
  add_library(gcevents_utfcpp INTERFACE IMPORTED)
  target_include_directories(gcevents_utfcpp INTERFACE ${UTFCPP_INCLUDE_DIR})
endif()

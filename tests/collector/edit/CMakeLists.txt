# Built by manifest_edit_test.cpp, against a copy of the project whose manifest it edits.
cmake_minimum_required(VERSION 3.22)
project(manifest_edit LANGUAGES CXX)

add_subdirectory(${PROJECT_COPY} gcevents EXCLUDE_FROM_ALL)
add_executable(allocate allocate.cpp)
target_link_libraries(allocate PRIVATE gcevents::collector)

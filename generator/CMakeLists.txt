if(CMAKE_CROSSCOMPILING)
  set(GCEVENTS_GENERATOR "" CACHE FILEPATH "gcevents-generate, built for this machine")
  if(NOT EXISTS "${GCEVENTS_GENERATOR}")
    message(FATAL_ERROR "To cross-compile, build gcevents for this machine first, and set GCEVENTS_GENERATOR "
      "to its bin/gcevents-generate.")
  endif()
  return()
endif()

# The system's Python comes first: it is the one that an installed package can count on.
foreach(candidate ${Python3_EXECUTABLE} /usr/bin/python3 python3)
  if(NOT GCEVENTS_PYTHON)
    execute_process(COMMAND ${candidate} -c "import jinja2, sys; print(sys.executable, end='')"
      OUTPUT_VARIABLE found ERROR_QUIET)
    set(GCEVENTS_PYTHON "${found}" CACHE FILEPATH "Python with Jinja2" FORCE)
  endif()
endforeach()
if(NOT GCEVENTS_PYTHON)
  message(FATAL_ERROR "Found no Python with Jinja2. Install it (Debian: python3-jinja2), or set GCEVENTS_PYTHON.")
endif()

add_library(gcevents_generator STATIC
  context.cpp diff.cpp diff_layout.cpp diff_provider.cpp errors.cpp escape.cpp etw.cpp generate.cpp
  identifiers.cpp manifest.cpp model.cpp read_fields.cpp read_provider.cpp renderer.cpp source.cpp usdt.cpp xml.cpp)
target_include_directories(gcevents_generator PUBLIC ${PROJECT_SOURCE_DIR}/backends/include) # For schema.h.
target_link_libraries(gcevents_generator PUBLIC fmt::fmt gcevents_utfcpp
  PRIVATE nlohmann_json::nlohmann_json pugixml::pugixml)
set_source_files_properties(renderer.cpp PROPERTIES
  COMPILE_DEFINITIONS "GCEVENTS_DEFAULT_PYTHON=\"${GCEVENTS_PYTHON}\"")

# Built in, so that the generator works wherever it is copied.
file(GLOB_RECURSE templates RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/templates CONFIGURE_DEPENDS templates/*.j2)
gcevents_embed(gcevents_generator generator/embedded_templates.h kTemplates
  ${CMAKE_CURRENT_SOURCE_DIR}/templates ${templates})
gcevents_embed(gcevents_generator generator/embedded_script.h kRenderScript ${CMAKE_CURRENT_SOURCE_DIR} render.py)

add_executable(gcevents_generate main.cpp)
add_executable(gcevents::generate ALIAS gcevents_generate)
set_target_properties(gcevents_generate PROPERTIES OUTPUT_NAME gcevents-generate EXPORT_NAME generate)
target_link_libraries(gcevents_generate PRIVATE gcevents_generator)

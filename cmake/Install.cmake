# `cmake --install`, and the packages that `cpack` makes. An installed tree can be moved.
include(CMakePackageConfigHelpers)

set(libraries gcevents_runtime gc_events gcevents_gc_model gcevents_diagnostics gcevents_collector)
set(programs)
foreach(target gcevents_generate gcevents_command gcevents_workload gcevents_clr)
  if(TARGET ${target})
    list(APPEND programs ${target})
  endif()
endforeach()
add_custom_target(gcevents_product DEPENDS ${libraries} ${programs})

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(${programs} gcevents_runtime PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/${bin_to_lib}")
install(TARGETS ${libraries} ${programs} EXPORT gcevents
  LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

get_target_property(generated gc_events GCEVENTS_OUTPUT_DIR)
install(DIRECTORY backends/include/ gc/include/ TYPE INCLUDE)
install(FILES ${generated}/events.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/gc_events)
install(FILES manifest/gc-events.man ${generated}/events.wprp DESTINATION ${CMAKE_INSTALL_DATADIR}/gcevents)
install(FILES LICENSE README.md TYPE DOC)
install(FILES ${generated}/events.md DESTINATION ${CMAKE_INSTALL_DOCDIR}/generated)
install(DIRECTORY docs TYPE DOC)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/gcevents)
write_basic_package_version_file(gcevents-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT gcevents NAMESPACE gcevents:: FILE gcevents-targets.cmake DESTINATION ${package_dir})
install(FILES cmake/gcevents-config.cmake cmake/AddEvents.cmake ${PROJECT_BINARY_DIR}/gcevents-config-version.cmake
  DESTINATION ${package_dir})

file(RELATIVE_PATH pkgconfig_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
get_target_property(definitions gcevents_runtime INTERFACE_COMPILE_DEFINITIONS)
list(TRANSFORM definitions PREPEND -D)
list(JOIN definitions " " pkgconfig_flags)
configure_file(cmake/gcevents.pc.in gcevents.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/gcevents.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_CONTACT "The gcevents authors")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DEPENDS python3-jinja2)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "babeltrace2, linux-perf, lttng-tools")
include(CPack)

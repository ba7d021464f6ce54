add_subdirectory(diagnostics)
add_subdirectory(collector)
add_subdirectory(clr)

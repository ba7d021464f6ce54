if(WIN32)
  return()
endif()

# Without dotnet the targets below are empty, and the tests that need them skip.
find_program(GCEVENTS_DOTNET dotnet)
set(output ${PROJECT_BINARY_DIR}/dotnet)
set(dotnet ${CMAKE_COMMAND} -E env DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1 ${GCEVENTS_DOTNET})

# dotnet_<name> builds <name>/<name>.csproj into dotnet/<name>/ in the build tree.
foreach(name judge gcprogram)
  set(stamp)
  if(GCEVENTS_DOTNET)
    set(stamp ${output}/${name}.stamp)
    file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cs ${name}/*.csproj)
    add_custom_command(OUTPUT ${stamp}
      COMMAND ${dotnet} build ${CMAKE_CURRENT_SOURCE_DIR}/${name}/${name}.csproj --configuration Release
        --artifacts-path ${output}/artifacts --output ${output}/${name} --disable-build-servers
        --verbosity quiet
      COMMAND ${CMAKE_COMMAND} -E touch ${stamp}
      DEPENDS ${sources} Directory.Build.props
      COMMENT "Building ${name}.dll" VERBATIM)
  endif()
  add_custom_target(dotnet_${name} DEPENDS ${stamp})
endforeach()

# dotnet_tools installs these into dotnet/tools/ in the build tree.
set(tools_version 10.0.750501)
set(stamp)
if(GCEVENTS_DOTNET)
  set(stamp ${output}/tools-${tools_version}.stamp)
  set(install ${dotnet} tool install --version ${tools_version} --tool-path ${output}/tools --verbosity quiet)
  add_custom_command(OUTPUT ${stamp}
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${output}/tools
    COMMAND ${install} dotnet-trace
    COMMAND ${install} dotnet-counters
    COMMAND ${install} dotnet-gcdump
    COMMAND ${CMAKE_COMMAND} -E touch ${stamp}
    COMMENT "Installing dotnet-trace, dotnet-counters and dotnet-gcdump" VERBATIM)
endif()
add_custom_target(dotnet_tools DEPENDS ${stamp})

# Linking this builds the judge. Tests that run the others name dotnet_gcprogram or dotnet_tools in NEEDS.
add_library(test_judge STATIC judge.cpp)
target_link_libraries(test_judge PUBLIC test_support nlohmann_json::nlohmann_json)
add_dependencies(test_judge dotnet_judge)

# Stands in for a Slicer build tree. It copies files as Slicer's macro does, and refuses the
# entries that the real one silently misplaces.
file(TOUCH ${CMAKE_BINARY_DIR}/nothing.cmake)
foreach(name Slicer_USE_FILE Slicer_EXTENSION_GENERATE_CONFIG Slicer_EXTENSION_CPACK)
  set(${name} ${CMAKE_BINARY_DIR}/nothing.cmake)
endforeach()

function(slicerMacroBuildScriptedModule)
  cmake_parse_arguments(MODULE "WITH_GENERIC_TESTS" "NAME" "SCRIPTS;RESOURCES" ${ARGN})
  foreach(entry IN LISTS MODULE_SCRIPTS MODULE_RESOURCES)
    if(IS_ABSOLUTE ${entry} OR entry MATCHES "\\.\\./")
      message(FATAL_ERROR "Slicer would misplace ${entry}")
    endif()
    configure_file(${entry} ${CMAKE_BINARY_DIR}/qt-scripted-modules/${entry} COPYONLY)
  endforeach()
endfunction()

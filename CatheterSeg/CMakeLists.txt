slicerMacroBuildScriptedModule(NAME CatheterSeg SCRIPTS CatheterSeg.py WITH_GENERIC_TESTS)

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT CatheterSeg.py)
endif()

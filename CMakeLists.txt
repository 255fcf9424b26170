cmake_minimum_required(VERSION 3.20.6...3.28)

project(CatheterSeg)

# The three addresses are filled in when the extension is listed in Slicer's catalogue.
# The icon's is that of Resources/Icons/CatheterSeg.png.
set(EXTENSION_HOMEPAGE "")
set(EXTENSION_ICONURL "")
set(EXTENSION_SCREENSHOTURLS "")
set(EXTENSION_CONTRIBUTORS "CatheterSeg contributors")
set(EXTENSION_DESCRIPTION "Finds catheters and guidewires in 3D ultrasound. Research software, not a medical device.")
set(EXTENSION_DEPENDS "NA")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(CatheterSeg)

# Listed here, because Slicer's macro misplaces any path that starts with "../".
file(GLOB_RECURSE library RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS CatheterSegLib/*.py)
file(GLOB_RECURSE resources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS Resources/* docs/*)
slicerMacroBuildScriptedModule(NAME CatheterSegLib SCRIPTS ${library} RESOURCES ${resources})

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})

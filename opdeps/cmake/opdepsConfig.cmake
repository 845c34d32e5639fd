# For find_package(opdeps).
include("${CMAKE_CURRENT_LIST_DIR}/opdeps.cmake")

include("${CMAKE_CURRENT_LIST_DIR}/xlact-targets.cmake")

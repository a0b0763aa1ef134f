set(package ${XLACT_PYTHON_DIR}/xlact)
cmake_path(NORMAL_PATH package)
file(RELATIVE_PATH bin_from_package /${package} /${CMAKE_INSTALL_BINDIR})
file(RELATIVE_PATH lib_from_package /${package} /${CMAKE_INSTALL_LIBDIR})
configure_file(_layout.py.in _layout.py @ONLY)

install(DIRECTORY xlact/ DESTINATION ${package} FILES_MATCHING
    PATTERN "*.py" PATTERN "py.typed" PATTERN "__pycache__" EXCLUDE)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_layout.py DESTINATION ${package})

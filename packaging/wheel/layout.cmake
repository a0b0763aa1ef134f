# In a wheel the whole tree lies inside the Python package, since no relative path leads from there
# to an environment's bin/ in every kind of environment. What people look for goes where they look.
set(XLACT_PYTHON_DIR .)
set(CMAKE_INSTALL_BINDIR xlact/_native/bin)
set(CMAKE_INSTALL_LIBDIR xlact/_native/lib)
set(CMAKE_INSTALL_INCLUDEDIR xlact/_native/include)
set(CMAKE_INSTALL_DATAROOTDIR ${SKBUILD_DATA_DIR}/share)

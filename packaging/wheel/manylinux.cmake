# A toolchain for glibc 2.28, in the directory $XLACT_MANYLINUX that dev.sh fills.
set(root $ENV{XLACT_MANYLINUX})
file(GLOB CMAKE_C_COMPILER ${root}/tools/bin/*-linux-gnu-gcc)
set(CMAKE_C_FLAGS_INIT "-D_GNU_SOURCE -include \"${CMAKE_CURRENT_LIST_DIR}/old_glibc.h\"")
set(CMAKE_C_STANDARD_INCLUDE_DIRECTORIES ${root}/libraries/usr/include)

set(CMAKE_FIND_ROOT_PATH ${root}/libraries)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(ENV{PKG_CONFIG_LIBDIR} ${root}/libraries/usr/lib/pkgconfig)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${root}/libraries)

cmake_minimum_required(VERSION 3.22)
project(xlact VERSION 0.1.0 DESCRIPTION "A flight recorder for ML compilers" LANGUAGES C)

option(XLACT_TESTS "Build the test programs and benchmarks" OFF)
option(XLACT_PROGRAMS "Build xlact and xlactd, and not only what a job loads" ON)
set(XLACT_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE XLACT_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wno-unused-parameter -Wno-missing-field-initializers
    -fstack-protector-strong -ffunction-sections)
add_link_options(LINKER:--as-needed,--gc-sections,-z,relro,-z,now)
include_directories(${PROJECT_SOURCE_DIR})
include_directories(SYSTEM ${PROJECT_BINARY_DIR})

if(XLACT_SANITIZE)
    add_compile_options(-fsanitize=${XLACT_SANITIZE} -fno-sanitize-recover=all
        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${XLACT_SANITIZE})
elseif(NOT CMAKE_BUILD_TYPE STREQUAL Debug)
    # An event crosses many small files, in the job and in the daemon.
    include(CheckIPOSupported)
    check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION)
endif()

# The installed parts find each other by relative paths, so the tree works wherever it is put.
if(SKBUILD)
    include(packaging/wheel/layout.cmake)
endif()
set(CMAKE_INSTALL_LIBDIR lib CACHE PATH "")
include(GNUInstallDirs)
if(NOT DEFINED XLACT_PYTHON_DIR)
    set(XLACT_PYTHON_DIR ${CMAKE_INSTALL_LIBDIR}/xlact/python)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

add_subdirectory(base)
add_subdirectory(proto)
add_subdirectory(client/lib)
add_subdirectory(client/tensorflow)
add_subdirectory(client/python)

if(XLACT_PROGRAMS)
    add_subdirectory(storage)
    add_subdirectory(daemon)
    add_subdirectory(client/cli)
    add_subdirectory(manual)
    add_subdirectory(packaging/wheel)
    if(NOT SKBUILD)
        add_subdirectory(systemd)
    endif()
endif()

if(XLACT_TESTS)
    add_subdirectory(tests)
    add_subdirectory(examples)
endif()

add_executable(launcher launcher.c)
target_compile_definitions(launcher PRIVATE XLACT_BIN_FROM_SITE="${CMAKE_INSTALL_BINDIR}")
target_link_libraries(launcher PRIVATE base_dirs)
if(NOT SKBUILD)
    # It is named for clang-tidy to find its flags.
    set_target_properties(launcher PROPERTIES EXCLUDE_FROM_ALL ON)
    return()
endif()

foreach(name xlact xlactd)
    install(PROGRAMS $<TARGET_FILE:launcher> DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME ${name})
endforeach()

option(XLACT_BUNDLED "The wheel will carry its libraries to other distributions" OFF)
if(XLACT_BUNDLED)
    target_sources(xlact-http PRIVATE system_certificates.c)
    target_link_options(xlact-http PRIVATE LINKER:--wrap=curl_easy_init,--wrap=curl_easy_reset)
endif()

# The completions ask the program itself what it takes, so one script serves both.
foreach(program xlact xlactd)
    install(FILES completion.bash RENAME ${program}
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
    install(FILES completion.fish RENAME ${program}.fish
        DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
endforeach()
set(XLACT_ZSH_DIR ${CMAKE_INSTALL_DATADIR}/zsh/site-functions CACHE STRING
    "Where zsh's completion goes; Debian's own packages use share/zsh/vendor-completions")
install(FILES completion.zsh RENAME _xlact DESTINATION ${XLACT_ZSH_DIR})

# The pages come from running the programs, which a sanitizer may not allow in a build.
if(XLACT_SANITIZE OR (CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR))
    message(STATUS "The manual pages are left out, since the programs cannot be run here")
    return()
endif()

set(pages ${CMAKE_CURRENT_BINARY_DIR}/man)
file(GLOB templates CONFIGURE_DEPENDS *.in)
add_custom_command(OUTPUT ${pages}/man1/xlact.1
    COMMAND ${CMAKE_COMMAND} "-Demulator=${CMAKE_CROSSCOMPILING_EMULATOR}"
        -Dxlact=$<TARGET_FILE:xlact> -Dxlactd=$<TARGET_FILE:xlactd> -Dversion=${PROJECT_VERSION}
        -Dpages=${pages} -P ${CMAKE_CURRENT_SOURCE_DIR}/pages.cmake
    DEPENDS xlact xlactd pages.cmake ${templates}
    COMMENT "Writing the manual pages"
    VERBATIM)
add_custom_target(manual ALL DEPENDS ${pages}/man1/xlact.1)
install(DIRECTORY ${pages}/ DESTINATION ${CMAKE_INSTALL_MANDIR})

# Every unit in system/ and user/ is installed. In a NAME.in, these are filled in:
#   @bindir@     where the programs are, which is known only when the tree is installed
#   @hardening@  hardening.conf of this folder, and then that of the unit's own
#   @offline@    offline.conf likewise, for a service that has no use for the network
foreach(scope system user)
    file(GLOB sockets CONFIGURE_DEPENDS ${scope}/*.socket)
    file(GLOB templates CONFIGURE_DEPENDS ${scope}/*.in)
    install(FILES ${sockets} DESTINATION lib/systemd/${scope})
    foreach(template ${templates})
        install(CODE "
            set(template \"${template}\")
            set(scope ${scope})
            set(bindir \"${CMAKE_INSTALL_BINDIR}\")
            include(\"${CMAKE_CURRENT_SOURCE_DIR}/fill_unit.cmake\")")
    endforeach()
endforeach()
install(FILES xlact.sysusers DESTINATION lib/sysusers.d RENAME xlact.conf)

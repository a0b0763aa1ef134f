# Writes the manual into ${pages}. In a template, @sections@ is what the program's --help says.
cmake_minimum_required(VERSION 3.22)

function(ask variable program)
    execute_process(COMMAND ${emulator} ${program} ${ARGN} OUTPUT_VARIABLE answer
        OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    set(${variable} "${answer}" PARENT_SCOPE)
endfunction()

# Lines of a word, a tab and its meaning. The word that is completed is an empty one.
function(ask_choices variable)
    execute_process(COMMAND ${emulator} ${xlact} --complete ${ARGN} "" OUTPUT_VARIABLE answer
        COMMAND_ERROR_IS_FATAL ANY)
    set(${variable} "${answer}" PARENT_SCOPE)
endfunction()

function(write template page)
    configure_file(${CMAKE_CURRENT_LIST_DIR}/${template} ${pages}/${page} @ONLY)
endfunction()

string(TIMESTAMP date %Y-%m-%d UTC)
file(REMOVE_RECURSE ${pages})

ask_choices(commands)
string(REGEX REPLACE "\t[^\n]*\n" ";" names "${commands}")
foreach(name ${names})
    string(TOUPPER ${name} title)
    string(REGEX MATCH "\n${name}\t([^\n])([^\n]*)" line "\n${commands}")
    string(TOLOWER "${CMAKE_MATCH_1}" summary)
    string(APPEND summary "${CMAKE_MATCH_2}")
    ask(sections ${xlact} ${name} --manual)
    write(command.1.in man1/xlact-${name}.1)
endforeach()

ask(sections ${xlactd} --manual)
write(xlactd.8.in man8/xlactd.8)

# The options before --config are the settings.
string(REGEX REPLACE [[.*\.SH OPTIONS.(.*).\.TP.\\fB\\-\\-config\\fR.*]] [[\1]] settings
    "${sections}")
string(REGEX REPLACE [[\\fB\\-\\-([^ ]+) \\fI]] [[\\fB\1 = \\fI]] settings "${settings}")
write(xlactd.conf.5.in man5/xlactd.conf.5)

ask_choices(fields query --count-by)
string(STRIP "${fields}" fields)
string(REPLACE "\t\n" ",\n" fields "${fields}")
ask(sections ${xlact} --manual)
write(xlact.1.in man1/xlact.1)

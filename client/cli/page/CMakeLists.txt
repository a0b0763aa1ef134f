# The page's sources become one template, which is embedded in the command.
set(scripts elements.js summary.js model.js viewport.js lanes.js curve.js timeline.js flame.js
    tables.js main.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.html page.css ${scripts})

# A Content-Security-Policy names what may run by its SHA-256, in base64.
function(policy_digest result text)
    set(alphabet ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/)
    string(SHA256 hex "${text}")
    set(digest "")
    foreach(position RANGE 0 63 3)
        string(SUBSTRING "${hex}00" ${position} 3 twelve_bits)
        foreach(shift 6 0)
            math(EXPR index "0x${twelve_bits} >> ${shift} & 63")
            string(SUBSTRING ${alphabet} ${index} 1 letter)
            string(APPEND digest ${letter})
        endforeach()
    endforeach()
    string(SUBSTRING ${digest} 0 43 digest)
    set(${result} "sha256-${digest}=" PARENT_SCOPE)
endfunction()

file(READ page.css STYLE)
set(SCRIPT "\"use strict\";\n")
foreach(name ${scripts})
    file(READ ${name} source)
    string(APPEND SCRIPT "\n${source}")
endforeach()
policy_digest(STYLE_DIGEST "${STYLE}")
policy_digest(SCRIPT_DIGEST "${SCRIPT}")

file(READ page.html template)
string(CONFIGURE "${template}" template @ONLY)
string(HEX "${template}" template)
string(REGEX REPLACE "(..)" "0x\\1," template "${template}")
file(CONFIGURE OUTPUT template.inc CONTENT "${template}")

target_sources(cli PRIVATE page.c timeline.c)

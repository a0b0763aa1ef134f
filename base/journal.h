/* A service's log: lines on stderr, which carry their priority when that leads to the journal. */
#pragma once

#include <syslog.h>

/* One harmless line, as "program: text". `priority` is one of syslog's, such as LOG_ERR. */
void journal_say(int priority, const char *format, ...) __attribute__((format(printf, 2, 3)));

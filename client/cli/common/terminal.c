#include "client/cli/common/terminal.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_terminal(void)
{
    return isatty(STDOUT_FILENO) && strcmp(getenv("TERM") ?: "dumb", "dumb") != 0;
}

bool terminal_has_colour(void)
{
    return is_terminal() && !*(getenv("NO_COLOR") ?: "");
}

FILE *terminal_open_pager(void)
{
    const char *pager = getenv("XLACT_PAGER") ?: getenv("PAGER")
                            ?: "command -v less >/dev/null && exec less || exec cat";
    if (!is_terminal() || !*pager)
        return stdout;

    setenv("LESS", "FRSXK", false);
    FILE *out = popen(pager, "we"); // NOLINT(cert-env33-c): a pager is a shell command
    if (!out)
        return stdout;

    /* The pager has the terminal until it ends, and the shell must not get it back before. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGINT, SIG_IGN);
    return out;
}

void terminal_close_pager(FILE *out)
{
    if (out != stdout)
        pclose(out);
}

/*
 * The `xlact` and `xlactd` on an environment's PATH. Each becomes the program of its name inside
 * the package. A script would do, but for the time that Python takes to start.
 */
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/dirs.h"

enum {
    EXIT_NOT_FOUND = 127,
};

/* Where packages may be, from the directory of the launcher. */
static const char *const sites[] = {
    "../lib*/python*/*-packages", /* an environment, ~/.local or /usr/local */
    "..",                         /* pip install --target */
    "../..",                      /* an unpacked wheel, as uv links to */
};

/* An environment's own path may have anything in it. */
static int escape(struct path *pattern, const char *text)
{
    if (2 * strlen(text) >= sizeof pattern->text)
        return -ENAMETOOLONG;
    char *to = pattern->text;
    for (; *text; *to++ = *text++)
        if (strchr("*?[\\", *text))
            *to++ = '\\';
    *to = '\0';
    return 0;
}

/* The Pythons that share ~/.local may each have a release, of which the last installed is ours. */
static int find_site(struct path *site, const char *own_path)
{
    struct path bin, escaped, pattern;
    int r = path_parent(&bin, own_path) ?: escape(&escaped, bin.text);
    for (size_t i = 0; r == 0 && i < ARRAY_LENGTH(sites); i++) {
        glob_t found;
        r = path_format(&pattern, "%s/%s/xlact-" XLACT_VERSION ".dist-info", escaped.text,
                        sites[i]);
        if (r == 0 && glob(pattern.text, 0, NULL, &found) == 0) {
            r = path_parent(site, found.gl_pathv[0]);
            globfree(&found);
            return r;
        }
    }
    return r ?: -ENOENT;
}

int main(int argc, char **argv)
{
    struct path self, site, program;
    int r = realpath("/proc/self/exe", self.text) ? find_site(&site, self.text) : -errno;
    if (r == 0)
        r = path_format(&program, "%s/" XLACT_BIN_FROM_SITE "/%s", site.text, basename(self.text));
    if (r == 0 && execv(program.text, argv) < 0)
        r = -errno;
    fprintf(stderr,
            "xlact: cannot run the program in the Python package that %s came with: %s; install "
            "the wheel again, or try `python -m xlact`\n",
            program_invocation_name, strerror(-r));
    return EXIT_NOT_FOUND;
}

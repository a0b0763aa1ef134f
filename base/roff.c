#include "base/roff.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Left alone, roff takes these for commands, or prints something that a shell would not take. */
static const char *const spellings[128] = {['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq",
                                           ['"'] = "\\(dq", ['^'] = "\\(ha", ['~'] = "\\(ti"};

/* Up to the end of the line. What is between backquotes, which may span lines, is bold. */
static void put(const char *text)
{
    static bool quoted;
    if (*text == '.')
        fputs("\\&", stdout);
    for (const unsigned char *c = (const unsigned char *)text; *c && *c != '\n'; c++) {
        if (*c == '`') {
            quoted = !quoted;
            fputs(quoted ? "\\fB" : "\\fR", stdout);
        } else if (*c < 128 && spellings[*c]) {
            fputs(spellings[*c], stdout);
        } else {
            putchar(*c);
        }
    }
}

static void put_in(char font, const char *text, const char *after)
{
    printf("\\f%c", font);
    put(text);
    printf("\\fR%s", after);
}

static const char *next_line(const char *line)
{
    const char *end = strchrnul(line, '\n');
    return end + (*end == '\n');
}

/* Stops at a line "Example:" or "Examples:", and then returns what follows it. */
static const char *put_paragraphs(const char *line)
{
    bool in_example = false, starts = false;
    for (; *line; line = next_line(line)) {
        if (strncmp(line, "Example:\n", 9) == 0 || strncmp(line, "Examples:\n", 10) == 0)
            break;
        bool indented = strncmp(line, "  ", 2) == 0;
        if (in_example && !indented)
            puts(".EE\n.RE");
        if (indented && !in_example)
            puts(".RS 4\n.EX");
        in_example = indented;
        if (*line != '\n') {
            fputs(starts ? ".PP\n" : "", stdout);
            put(indented ? line + 2 : line);
            putchar('\n');
        }
        starts = *line == '\n';
    }
    if (in_example)
        puts(".EE\n.RE");
    return *line ? next_line(line) : NULL;
}

static void put_flag(const struct flag *flag)
{
    puts(".TP");
    if (flag_has_letter(flag))
        printf("\\fB\\-%c\\fR, ", flag->id);
    fputs("\\fB\\-\\-", stdout);
    put(flag->name);
    fputs(flag->value ? "\\fR " : "\\fR\n", stdout);
    if (flag->value)
        put_in('I', flag->value, "\n");
    put(flag->help);
    putchar('\n');
}

int roff_print(const struct flag_list *list)
{
    const struct usage *usage = list->usage;
    puts(".SH SYNOPSIS");
    put_in('B', usage->command, " ");
    put(usage->synopsis);
    puts("\n.SH DESCRIPTION");
    put_paragraphs(usage->description);
    const char *examples = NULL;
    if (usage->epilogue) {
        puts(".PP");
        examples = put_paragraphs(usage->epilogue);
    }

    for (const struct subcommand *each = usage->commands; each && each->name; each++) {
        printf("%s.TP\n\\fB%s\\-", each == usage->commands ? ".SH COMMANDS\n" : "", usage->command);
        put_in('B', each->name, "(1)\n");
        put(each->summary);
        putchar('\n');
    }
    puts(".SH OPTIONS");
    for (size_t i = 0; i < list->count; i++)
        put_flag(list->flags[i]);
    if (examples) {
        puts(".SH EXAMPLES");
        put_paragraphs(examples);
    }
    return fflush(stdout) == 0 && !ferror(stdout) ? EXIT_SUCCESS : EXIT_FAILURE;
}

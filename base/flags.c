#include "base/flags.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/completion.h"
#include "base/flag_list.h"
#include "base/roff.h"
#include "base/text.h"
#include "base/units.h"

enum {
    HELP_COLUMN = 28,
};

static _Noreturn void print_help(const struct usage *usage, const struct flag_list *list)
{
    printf("Usage: %s %s\n\n%s\n", usage->command, usage->synopsis, usage->description);
    for (const struct subcommand *each = usage->commands; each && each->name; each++)
        printf("%s  %-8s  %s\n", each == usage->commands ? "\nCommands:\n" : "", each->name,
               each->summary);
    puts("\nOptions:");
    for (size_t i = 0; i < list->count; i++) {
        const struct flag *flag = list->flags[i];
        int used = flag_has_letter(flag) ? printf("  -%c, ", flag->id) : printf("      ");
        used += printf("--%s %s", flag->name, flag->value ?: "");
        printf("%*s%s\n", used < HELP_COLUMN ? HELP_COLUMN - used : 1, "", flag->help);
    }
    if (usage->epilogue)
        printf("\n%s\n", usage->epilogue);
    exit(EXIT_SUCCESS);
}

void flags_refuse(const struct usage *usage, const char *message)
{
    text_complain(program_invocation_short_name, message);
    fprintf(stderr, "Try `%s --help`.\n", usage->command);
    exit(EXIT_USAGE);
}

const struct subcommand *flags_command(const struct usage *usage, const char *name)
{
    for (const struct subcommand *each = usage->commands; each->name; each++)
        if (strcmp(each->name, name) == 0)
            return each;
    return NULL;
}

static void explain_mistake(const struct flag_list *list, const char *word, struct error *error)
{
    const struct flag *flag = flag_list_find(list, optopt);
    if (flag)
        error_format(error, "--%s %s", flag->name,
                     flag->value ? "needs a value" : "takes no value");
    else if (optopt)
        error_format(error, "unknown option '-%c'", optopt);
    else
        error_format(error, "unknown or ambiguous option '%.80s'", word);
}

static void take_argument(const struct usage *usage, const char *word, flag_taker *take,
                          void *context)
{
    struct error error;
    error_format(&error, "unexpected argument '%.80s'", word);
    if (!usage->takes_arguments || take(context, FLAG_ARGUMENT, word, &error) < 0)
        flags_refuse(usage, error.text);
}

int flags_parse(const struct usage *usage, int argc, char **argv, flag_taker *take, void *context)
{
    struct flag_list list;
    flag_list_init(&list, usage);
    if (argc == 2 && strcmp(argv[1], "--manual") == 0)
        exit(roff_print(&list));
    if (argc > 2 && strcmp(argv[1], COMPLETION_FLAG) == 0)
        exit(completion_print(&list, argc - 1, argv + 1));

    struct error error;
    optind = 0;
    for (int id; (id = getopt_long(argc, argv, list.letters, list.options, NULL)) != -1;) {
        const struct flag *flag = flag_list_find(&list, id);
        if (id == 'h') {
            print_help(usage, &list);
        } else if (id == FLAG_VERSION) {
            exit(puts("xlact " XLACT_VERSION) < 0);
        } else if (id == FLAG_ARGUMENT) {
            take_argument(usage, optarg, take, context);
        } else if (!flag) {
            explain_mistake(&list, argv[optind - 1], &error);
            flags_refuse(usage, error.text);
        } else if (take(context, id, optarg, &error) < 0) {
            error_format(&error, "--%s: %s", flag->name, error.text);
            flags_refuse(usage, error.text);
        }
    }
    for (; !usage->stops_at_argument && optind < argc; optind++)
        take_argument(usage, argv[optind], take, context);
    return optind;
}

int flag_size(const char *text, int64_t min_bytes, int64_t *size_bytes, struct error *error)
{
    if (parse_size(text, size_bytes) < 0)
        return fail(error, -EINVAL, "cannot read the size '%.80s'; try 500M or 1G", text);
    if (*size_bytes < min_bytes)
        return fail(error, -EINVAL, "'%.80s' is below the least size, %s", text,
                    say_size(min_bytes).text);
    return 0;
}

int flag_duration(const char *text, int64_t *duration_us, struct error *error)
{
    if (parse_duration(text, duration_us) < 0 || *duration_us == 0)
        return fail(error, -EINVAL, "cannot read the length of time '%.80s'; try 90s, 12h or 30d",
                    text);
    return 0;
}

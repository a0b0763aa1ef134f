#include "base/flags.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "base/units.h"

enum {
    FLAGS_MAX = 48,
    FLAG_VERSION = 2,
    HELP_COLUMN = 28,
};

struct flag_list {
    const struct flag *flags[FLAGS_MAX];
    struct option options[FLAGS_MAX + 1];
    char letters[2 * FLAGS_MAX + 3];
    size_t count;
};

static bool has_letter(const struct flag *flag)
{
    return flag->id > ' ' && flag->id < FLAG_LONG_ONLY;
}

static void add_table(struct flag_list *list, const struct flag *flag)
{
    for (; flag && flag->name && list->count < FLAGS_MAX; flag++) {
        list->options[list->count] = (struct option){flag->name, !!flag->value, NULL, flag->id};
        list->flags[list->count++] = flag;
        if (has_letter(flag))
            snprintf(strchr(list->letters, '\0'), 3, "%c%s", flag->id, flag->value ? ":" : "");
    }
}

static _Noreturn void print_help(const struct usage *usage, const struct flag_list *list)
{
    printf("Usage: %s %s\n\n%s\n\nOptions:\n", usage->command, usage->synopsis, usage->description);
    for (size_t i = 0; i < list->count; i++) {
        const struct flag *flag = list->flags[i];
        int used = has_letter(flag) ? printf("  -%c, ", flag->id) : printf("      ");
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

static const struct flag *find(const struct flag_list *list, int id)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->flags[i]->id == id)
            return list->flags[i];
    return NULL;
}

static void explain_mistake(const struct flag_list *list, const char *word, struct error *error)
{
    const struct flag *flag = find(list, optopt);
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
    static const struct flag standard[] = {{"help", 'h', NULL, "Show this help"},
                                           {"version", FLAG_VERSION, NULL, "Show the version"},
                                           {0}};
    struct flag_list list = {.letters = {usage->stops_at_argument ? '+' : '-', ':'}};
    for (size_t i = 0; i < ARRAY_LENGTH(usage->tables); i++)
        add_table(&list, usage->tables[i]);
    add_table(&list, standard);

    struct error error;
    optind = 0;
    for (int id; (id = getopt_long(argc, argv, list.letters, list.options, NULL)) != -1;) {
        const struct flag *flag = find(&list, id);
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

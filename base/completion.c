#include "base/completion.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"

enum {
    WORD_MAX_BYTES = 256, /* of ours */
};

static completer *extension;

/* The options before a subcommand hold for it too. */
static const struct completion *outer;

void completion_extend(completer *complete)
{
    extension = complete;
}

const char *completion_given(const struct completion *completion, const char *name)
{
    const struct completion *const lines[] = {completion, outer};
    for (size_t line = 0; line < ARRAY_LENGTH(lines); line++)
        for (size_t i = 0; lines[line] && i < lines[line]->list->count; i++)
            if (lines[line]->values[i] && strcmp(lines[line]->list->flags[i]->name, name) == 0)
                return lines[line]->values[i];
    return NULL;
}

bool completion_takes(const struct completion *completion, const char *called)
{
    char value[WORD_MAX_BYTES], *rest = value;
    snprintf(value, sizeof value, "%s", completion->flag ? completion->flag->value : "");
    for (const char *each; (each = strsep(&rest, "|["));)
        if (strcmp(each, called) == 0)
            return true;
    return false;
}

static bool is_shown_as_it_is(const char *text)
{
    AUTO(free) char *shown = NULL;
    size_t size;
    FILE *out = open_memstream(&shown, &size);
    if (!out)
        return false;
    text_write(out, text, strlen(text), TEXT_TERMINAL);
    return fclose(out) == 0 && strcmp(shown, text) == 0;
}

void completion_offer(struct completion *completion, const char *text, const char *meaning)
{
    const char *typed = completion_typed(completion);
    if (!*text || strncmp(text, typed, strlen(typed)) != 0 || !is_shown_as_it_is(text))
        return;
    printf("%.*s%s\t", (int)completion->lead, completion->word, text);
    text_write(stdout, meaning, strlen(meaning), TEXT_TERMINAL);
    putchar('\n');
    completion->offered = true;
}

static void leave_to_shell(struct completion *completion, const char *what, size_t number)
{
    printf("\t%s %zu\n", what, number);
    completion->offered = true;
}

void completion_offer_files(struct completion *completion)
{
    leave_to_shell(completion, "files", completion->lead);
}

/* The words in lower case, before any ';' or '('. */
static void offer_words(struct completion *completion, const char *text)
{
    char words[WORD_MAX_BYTES], *rest = words;
    snprintf(words, sizeof words, "%.*s", (int)strcspn(text, ";("), text);
    for (const char *each; (each = strsep(&rest, "|, "));)
        if (islower((unsigned char)*each) && strcmp(each, "or") != 0)
            completion_offer(completion, each, "");
}

static void offer_values(struct completion *completion)
{
    static const char *const files[] = {"FILE", "PATH", "STORE", "DIR"};
    const struct flag *flag = completion->flag;
    bool takes_file = false;
    for (size_t i = 0; i < ARRAY_LENGTH(files); i++)
        takes_file |= completion_takes(completion, files[i]);
    if (takes_file)
        completion_offer_files(completion);
    if (strcmp(flag->name, "group") == 0)
        leave_to_shell(completion, "groups", completion->lead);
    offer_words(completion, completion_takes(completion, "FORMAT") ? flag->help : flag->value);
    if (extension)
        extension(completion);
}

/* Or the value in the same word as its option: --output=js, -ojs. */
static void offer_options(struct completion *completion)
{
    const struct flag_list *list = completion->list;
    const char *word = completion->word;
    for (size_t i = 0; i < list->count && !completion->flag; i++) {
        const struct flag *flag = list->flags[i];
        char name[WORD_MAX_BYTES], letter[] = {'-', (char)flag->id, '\0'};
        size_t length = (size_t)snprintf(name, sizeof name, "--%s", flag->name);
        completion_offer(completion, name, flag->help);
        if (flag_has_letter(flag) && *word)
            completion_offer(completion, letter, flag->help);

        if (flag->value && strncmp(word, name, length) == 0 && word[length] == '=')
            completion->lead = length + 1;
        else if (flag->value && flag_has_letter(flag) && strncmp(word, letter, 2) == 0 && word[2])
            completion->lead = 2;
        completion->flag = completion->lead ? flag : NULL;
    }
    if (completion->flag)
        offer_values(completion);
}

/* Returns whether an option can still follow, and leaves optind at the first word that it left. */
static bool read_options(struct completion *completion, int argc, char **argv)
{
    const struct flag_list *list = completion->list;
    int read = 1;
    optind = 0;
    for (int id; (id = getopt_long(argc, argv, list->letters, list->options, NULL)) != -1;) {
        read = optind;
        completion->n_arguments += id == FLAG_ARGUMENT;
        if (id == ':')
            completion->flag = flag_list_find(list, optopt);
        for (size_t i = 0; i < list->count; i++)
            if (list->flags[i]->id == id)
                completion->values[i] = optarg;
    }
    completion->n_arguments += argc - optind;
    return read == argc;
}

/* argv[0] is the subcommand's name, and there is room before it. */
static int hand_over(const struct completion *completion, int argc, char **argv)
{
    const struct subcommand *command = flags_command(completion->list->usage, argv[0]);
    if (!command)
        return EXIT_SUCCESS;
    argv[-1] = argv[0];
    argv[0] = COMPLETION_FLAG;
    outer = completion;
    int status = command->main(argc + 1, argv - 1);
    outer = NULL;
    return status;
}

int completion_print(const struct flag_list *list, int argc, char **argv)
{
    const struct usage *usage = list->usage;
    struct completion completion = {list, .word = argv[argc - 1]};
    bool takes_options = read_options(&completion, argc - 1, argv);

    if (completion.flag) {
        offer_values(&completion);
    } else if (takes_options && *completion.word == '-') {
        offer_options(&completion);
    } else if (usage->commands && completion.n_arguments) {
        return hand_over(&completion, argc - optind, argv + optind);
    } else if (usage->commands) {
        for (const struct subcommand *each = usage->commands; each->name; each++)
            completion_offer(&completion, each->name, each->summary);
    } else if (usage->stops_at_argument) {
        leave_to_shell(&completion, "command", (size_t)completion.n_arguments + 1);
    } else if (usage->takes_arguments && extension) {
        extension(&completion);
    }
    if (takes_options && !completion.offered && !completion.flag && !*completion.word)
        offer_options(&completion);
    return EXIT_SUCCESS;
}

#include "client/lib/explain/explanation.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "proto/change.h"

static ProtobufCBinaryData name_field(const char *text)
{
    return frame_text(text, NAME_MAX_BYTES);
}

static void add_outcome(struct explanation *explanation, const struct xlact_outcome *outcome)
{
    Compiler__Explanation *message = &explanation->message;
    message->not_cached = name_field(outcome->not_cached);
    message->phases = explanation->phase_list;
    message->n_phases = outcome->phases_length;
    for (size_t i = 0; i < outcome->phases_length; i++) {
        Compiler__Phase *phase = message->phases[i] = &explanation->phases[i];
        compiler__phase__init(phase);
        phase->name = name_field(outcome->phases[i].name);
        phase->duration_us = outcome->phases[i].duration_us;
    }
    message->cache_key = explanation->key_part_list;
    message->n_cache_key = outcome->cache_key_length;
    for (size_t i = 0; i < outcome->cache_key_length; i++) {
        Compiler__KeyPart *part = message->cache_key[i] = &explanation->key_parts[i];
        compiler__key_part__init(part);
        part->name = name_field(outcome->cache_key[i].name);
        part->digest = name_field(outcome->cache_key[i].value);
    }
}

static ProtobufCBinaryData whole_field(char *text)
{
    return (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}

static void add_changes(struct explanation *explanation)
{
    struct difference *difference = &explanation->verdict.difference;
    Compiler__Explanation *message = &explanation->message;
    message->changes = explanation->change_list;
    message->n_changes = MIN(difference->count, CHANGES_MAX);
    for (size_t i = 0; i < message->n_changes; i++) {
        struct change *from = &difference->changes[i];
        Compiler__Change *change = message->changes[i] = &explanation->changes[i];
        compiler__change__init(change);
        change->cause = (Compiler__Explanation__Cause)from->cause;
        change->what = whole_field(from->what);
        change->where = whole_field(from->where);
        change->before = whole_field(from->before);
        change->after = whole_field(from->after);
    }
}

static void add_storm(struct explanation *explanation)
{
    const struct verdict *verdict = &explanation->verdict;
    const struct xlact_compilation *event = &explanation->event;
    struct words words = WORDS_IN(explanation->storm_text);
    storm_describe(&words, explanation->is_trace, verdict->compile_count,
                   verdict->cumulative_time_us);
    words_add(&words, "; the cause of %d is %s", verdict->commonest_count,
              cause_name(verdict->commonest_cause));
    if (event->detail && *event->detail)
        words_add(&words, "; in the last, %s", event->detail);
    explanation->storm =
        (struct xlact_remark){XLACT_RECOMPILE_STORM, words.text, event->name, event->site};
}

static int add_signature(struct explanation *explanation, const struct xlact_compilation *given)
{
    struct signature *signature = NULL;
    int r = signature_new(given->signature, &signature);
    if (r == -EINVAL)
        return r;
    struct words text = WORDS_IN(explanation->signature);
    if (signature)
        signature_describe(signature, &text);
    explanation->message.definition = name_field(given->signature->definition);

    const struct verdict *verdict = &explanation->verdict;
    history_add(given, signature, &explanation->verdict);
    if (verdict->object_place > 1)
        words_add(&text, "%sfunction object %zu", text.length ? "\n" : "", verdict->object_place);
    explanation->message.signature = frame_text(text.text, MESSAGE_MAX_BYTES);
    struct xlact_compilation *event = &explanation->event;
    if (!event->compile_count) {
        event->compile_count = verdict->compile_count;
        event->cumulative_compile_time_us = verdict->cumulative_time_us;
    }
    if (!event->cause) {
        struct words detail = WORDS_IN(explanation->detail);
        difference_describe(&verdict->difference, &detail);
        event->cause = (int32_t)verdict->cause;
        event->detail = verdict->reason ?: detail.text;
        add_changes(explanation);
    }
    if (verdict->storm)
        add_storm(explanation);
    return 0;
}

static bool is_valid(const struct xlact_compilation *event)
{
    const struct xlact_signature *signature = event->signature;
    const struct xlact_outcome *outcome = event->outcome;
    if (signature && signature->failed_guards_length && !signature->failed_guards)
        return false;
    return !outcome ||
           (outcome->phases_length <= (outcome->phases ? OUTCOME_MAX_ENTRIES : 0) &&
            outcome->cache_key_length <= (outcome->cache_key ? OUTCOME_MAX_ENTRIES : 0));
}

int explanation_new(const struct xlact_compilation *event, bool is_trace, struct explanation **made)
{
    *made = NULL;
    if (!is_valid(event))
        return -EINVAL;
    AUTO(free) struct explanation *explanation = calloc(1, sizeof *explanation);
    if (!explanation)
        return -ENOMEM;
    explanation->event = *event;
    explanation->is_trace = is_trace;
    Compiler__Explanation *message = &explanation->message;
    compiler__explanation__init(message);
    int r = event->signature ? add_signature(explanation, event) : 0;
    if (r < 0)
        return r;
    if (event->outcome)
        add_outcome(explanation, event->outcome);
    message->cause = (Compiler__Explanation__Cause)explanation->event.cause;
    message->detail = frame_text(explanation->event.detail, ANNOTATION_MAX_BYTES);
    message->eager = event->eager;
    *made = TAKE(explanation);
    return 0;
}

/*
 * The joined text is kept ready, so that a push is one copy and a pop moves its end. A mark is a
 * depth. Every push takes a level, even one that adds no text, so marks hold whatever the switch
 * does in between.
 */
#include "client/lib/annotation.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

/* With the separator and the mark, the text still fits what the daemon keeps. */
enum {
    TEXT_ROOM = ANNOTATION_MAX_BYTES - (sizeof "::" TEXT_ELLIPSIS - 1),
};

bool xlact_annotation_switch_ = true;

void xlact_annotation_enable(bool enabled)
{
    __atomic_store_n(&xlact_annotation_switch_, enabled, __ATOMIC_RELAXED);
}

static void append(struct annotation_level *level, char *text, const char *name, bool too_deep)
{
    char *out = text + level->end;
    if (level->end > level->start)
        out = mempcpy(out, "::", 2);

    size_t room = too_deep || out > text + TEXT_ROOM ? 0 : (size_t)(text + TEXT_ROOM - out);
    size_t length = strnlen(name, room + 1);
    level->cut = length > room;
    if (level->cut)
        for (length = room; length > 0 && (name[length] & 0xc0) == 0x80;)
            length--;
    memmove(out, name, length);
    out += length;
    if (level->cut)
        out = mempcpy(out, TEXT_ELLIPSIS, strlen(TEXT_ELLIPSIS));
    level->end = (uint16_t)(out - text);
}

static size_t push(const char *name, bool replace)
{
    struct thread *thread = thread_get();
    if (!thread)
        return 0;
    struct annotation_stack *stack = &thread->annotations;
    size_t mark = stack->depth++;
    if (mark > ANNOTATION_MAX_DEPTH)
        return mark;

    struct annotation_level level = stack->levels[mark];
    if (xlact_annotation_enabled() && !level.cut) {
        if (replace)
            level.start = level.end;
        if (name && *name)
            append(&level, stack->text, name, mark == ANNOTATION_MAX_DEPTH);
    }
    stack->levels[mark + 1] = level;
    stack->text[level.end] = '\0';
    return mark;
}

size_t xlact_annotation_push(const char *name)
{
    return push(name, false);
}

size_t xlact_annotation_adopt(const char *annotation)
{
    return push(annotation, true);
}

size_t xlact_annotation_pushf(const char *format, ...)
{
    char name[ANNOTATION_MAX_BYTES];
    va_list arguments;
    va_start(arguments, format);
    if (!format || !xlact_annotation_enabled() ||
        vsnprintf(name, sizeof name, format, arguments) < 0)
        *name = '\0';
    va_end(arguments);
    return push(name, false);
}

void xlact_annotation_pop(size_t mark)
{
    struct thread *thread = thread_peek();
    if (!thread || mark >= thread->annotations.depth)
        return;
    struct annotation_stack *stack = &thread->annotations;
    stack->depth = mark;
    stack->text[annotation_top(stack)->end] = '\0';
}

const char *xlact_annotation_get(void)
{
    return (const char *)annotation_current(thread_peek()).data;
}

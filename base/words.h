/* Text that is put together in a buffer of the caller's, and cut where that ends. */
#pragma once

#include <stdarg.h>
#include <stdio.h>

struct words {
    char *text;
    size_t capacity, length;
};

static inline struct words words_in(char *buffer, size_t capacity)
{
    *buffer = '\0';
    return (struct words){buffer, capacity, 0};
}

#define WORDS_IN(array) words_in((array), sizeof(array))

__attribute__((format(printf, 2, 3))) static inline void words_add(struct words *words,
                                                                   const char *format, ...)
{
    size_t room = words->capacity - words->length;
    va_list arguments;
    va_start(arguments, format);
    size_t wanted = (size_t)vsnprintf(words->text + words->length, room, format, arguments);
    va_end(arguments);
    words->length += wanted < room ? wanted : room - 1;
}

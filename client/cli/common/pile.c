#include "client/cli/common/pile.h"

#include <ctype.h>
#include <string.h>

#include "client/cli/common/table.h"

void pile_deinit(struct pile *pile)
{
    free(pile->bytes);
    *pile = (struct pile){0};
}

char *pile_room(struct pile *pile, size_t size)
{
    while (pile->capacity - pile->size <= size)
        pile->bytes = table_grow(pile->bytes, &pile->capacity, 1);
    return pile->bytes + pile->size;
}

void pile_add(struct pile *pile, const void *bytes, size_t size)
{
    *(char *)mempcpy(pile_room(pile, size), bytes, size) = '\0';
    pile->size += size;
}

void pile_format(struct pile *pile, const char *format, ...)
{
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments);
    vsnprintf(pile_room(pile, size), size + 1, format, again);
    pile->size += size;
    va_end(again);
    va_end(arguments);
}

void pile_add_escaped(struct pile *pile, const char *text, const char *escape)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if ((isascii(*at) && isalnum(*at)) || *at == '_')
            pile_add(pile, at, 1);
        else
            pile_format(pile, "%s%02X", escape, *at);
    }
}

void pile_drop_front(struct pile *pile, size_t size)
{
    pile->size -= size;
    memmove(pile->bytes, pile->bytes + size, pile->size);
}

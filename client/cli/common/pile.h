/* Bytes or text that grow at their end. It starts zeroed. The command ends if memory runs out. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct pile {
    char *bytes;
    size_t size, capacity;
};

#define AUTO_PILE __attribute__((cleanup(pile_deinit)))

void pile_deinit(struct pile *pile);

/* Where at least `size` more bytes fit. The caller adds what it used to `size`. */
char *pile_room(struct pile *pile, size_t size);

/* After either, the bytes are followed by a NUL. */
void pile_add(struct pile *pile, const void *bytes, size_t size);
void pile_format(struct pile *pile, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Letters and digits as they are, and every other byte as `escape` and two hexadecimal digits. */
void pile_add_escaped(struct pile *pile, const char *text, const char *escape);

void pile_drop_front(struct pile *pile, size_t size);

#include "proto/frame.h"

const Wire__Empty frame_empty = WIRE__EMPTY__INIT;

/* frame_open() left one byte for the length, so the content moves up to make room for more. */
uint8_t *frame_close_long(uint8_t *content, size_t size)
{
    size_t extra = 0;
    for (size_t rest = size >> 7; rest; rest >>= 7)
        extra++;
    memmove(content + extra, content, size);
    frame_put_varint(content - 1, size);
    return content + extra + size;
}

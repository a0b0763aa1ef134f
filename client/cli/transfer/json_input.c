#include "client/cli/transfer/json_input.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "proto/bounds.h"

enum {
    END = -1,
    TOKEN_MAX_BYTES = 3 * EVENT_MAX_JSON_BYTES, /* spaces and escapes can make it longer */
};

/* Leaves in `raw` the start of a character that is cut off. */
static void convert(struct json_input *input)
{
    if (!input->is_utf16) {
        input->at = input->raw;
        input->end = input->raw + input->raw_size;
        input->raw_size = 0;
        return;
    }
    char *in = (char *)input->raw, *out = (char *)input->converted;
    size_t room = sizeof input->converted;
    if (iconv(input->converter, &in, &input->raw_size, &out, &room) == (size_t)-1 &&
        errno == EILSEQ)
        input->failure = -EILSEQ;
    memmove(input->raw, in, input->raw_size);
    input->at = input->converted;
    input->end = (uint8_t *)out;
}

static int refill(struct json_input *input)
{
    while (input->at == input->end && !input->failure) {
        ssize_t size =
            read(input->fd, input->raw + input->raw_size, sizeof input->raw - input->raw_size);
        if (size == 0 && input->raw_size == 0)
            return END;
        if (size <= 0) {
            input->failure = size == 0 ? -EILSEQ : errno == EINTR ? 0 : -errno;
            continue;
        }
        input->raw_size += (size_t)size;
        convert(input);
    }
    return input->at < input->end ? *input->at : END;
}

static inline int peek(struct json_input *input)
{
    return input->at < input->end ? *input->at : refill(input);
}

int json_input_init(struct json_input *input, int fd, struct bytes head, struct error *error)
{
    memset(input, 0, offsetof(struct json_input, raw));
    input->fd = fd;
    input->line = input->next_line = 1;
    input->raw_size = head.size;
    memcpy(input->raw, head.data, head.size);

    bool little = head.size >= 2 && memcmp(head.data, "\xff\xfe", 2) == 0;
    if (little || (head.size >= 2 && memcmp(head.data, "\xfe\xff", 2) == 0)) {
        input->converter = iconv_open("UTF-8", little ? "UTF-16LE" : "UTF-16BE");
        if ((intptr_t)input->converter == -1)
            return fail(error, -errno, "this system cannot read UTF-16; save the file as UTF-8");
        input->is_utf16 = true;
    }
    convert(input);
    return 0;
}

void json_input_deinit(struct json_input *input)
{
    if (input->is_utf16)
        iconv_close(input->converter);
    free(input->key.text);
    free(input->value.text);
}

static int skip_spaces(struct json_input *input)
{
    int c;
    for (; (c = peek(input)) == ' ' || c == '\n' || c == '\r' || c == '\t'; input->at++)
        input->next_line += c == '\n';
    return c;
}

static int refuse(struct json_input *input, const char *expected, struct error *error)
{
    int c = peek(input);
    if (c == END && input->failure) {
        input->line = input->next_line;
        return fail(error, input->failure, "%s",
                    input->failure == -EILSEQ ? "it is not valid UTF-16"
                                              : strerror(-input->failure));
    }
    char found[48];
    if (c == END || c == '\n' || c == '\r')
        snprintf(found, sizeof found, "the end of the %s", c == END ? "file" : "line");
    else if (input->next_line > input->line)
        snprintf(found, sizeof found, "what starts the next line");
    else
        snprintf(found, sizeof found, c > ' ' && c < 0x7f ? "'%c'" : "the byte 0x%02x", c);
    return fail(error, -EINVAL, "it is not JSON: expected %s, and found %s", expected, found);
}

/* Moves `size` bytes from the input to the token. */
static int take(struct json_input *input, struct token *token, size_t size, struct error *error)
{
    if (token->size + size >= token->capacity) {
        if (token->size + size > TOKEN_MAX_BYTES)
            return fail(error, -E2BIG, "a value is too long, or has no end");
        size_t capacity = 2 * (token->size + size) + 256;
        char *text = realloc(token->text, capacity);
        if (!text)
            return fail_memory(error);
        token->text = text;
        token->capacity = capacity;
    }
    memcpy(token->text + token->size, input->at, size);
    token->text[token->size += size] = '\0';
    input->at += size;
    return 0;
}

static int take_string(struct json_input *input, struct token *token, struct error *error)
{
    int r = take(input, token, 1, error);
    for (bool escaped = false; r == 0;) {
        int c = peek(input);
        if (c == END || c == '\n' || c == '\r')
            return refuse(input, "a closing quote", error);
        const uint8_t *at = input->at;
        while (!escaped && at < input->end && *at >= ' ' && *at < 0x7f && *at != '"' && *at != '\\')
            at++;
        if (at > input->at) {
            r = take(input, token, (size_t)(at - input->at), error);
            continue;
        }
        r = take(input, token, 1, error);
        if (c == '"' && !escaped)
            break;
        token->is_plain = false;
        escaped = c == '\\' && !escaped;
    }
    return r;
}

static int take_nested(struct json_input *input, struct token *token, struct error *error)
{
    int r = 0;
    for (size_t depth = 0; r == 0 && (depth > 0 || token->size == 0);) {
        int c = peek(input);
        if (c == END)
            return refuse(input, "a closing bracket", error);
        depth += c == '[' || c == '{';
        depth -= c == ']' || c == '}';
        input->next_line += c == '\n';
        r = c == '"' ? take_string(input, token, error) : take(input, token, 1, error);
        if (c == '\n')
            skip_spaces(input);
    }
    token->is_plain = false;
    return r;
}

static bool is_in_word(int c)
{
    return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '-' ||
           c == '+' || c == '.';
}

static int take_token(struct json_input *input, struct token *token, struct error *error)
{
    int c = skip_spaces(input), r = 0;
    token->size = 0;
    token->is_plain = c == '"';
    if (c != '"' && c != '[' && c != '{' && !is_in_word(c))
        return refuse(input, "a value", error);
    input->line = input->next_line;
    if (!is_in_word(c))
        return (c == '"' ? take_string : take_nested)(input, token, error);
    while (r == 0 && is_in_word(peek(input))) {
        const uint8_t *at = input->at;
        while (at < input->end && is_in_word(*at))
            at++;
        r = take(input, token, (size_t)(at - input->at), error);
    }
    return r;
}

/* One file put after another has its mark in the middle. */
static bool skip_mark(struct json_input *input)
{
    for (const char *mark = "\xef\xbb\xbf"; *mark; mark++, input->at++)
        if (peek(input) != (uint8_t)*mark)
            return false;
    return true;
}

int json_input_object(struct json_input *input, struct error *error)
{
    for (bool needs_object = false;;) {
        int c = skip_spaces(input);
        input->line = c == END && input->in_array ? input->line : input->next_line;
        if (c == END && !input->in_array && !input->failure)
            return 0;
        if (c == 0xef && !input->in_array && skip_mark(input))
            continue;

        if (c == '{' && !input->needs_comma) {
            input->at++;
            input->needs_comma = input->in_array;
            input->has_member = false;
            return 1;
        }
        if (c == (input->in_array ? ']' : '[') && !needs_object)
            input->in_array = !input->in_array;
        else if (c != ',' || !input->needs_comma)
            return refuse(input, input->needs_comma ? "',' or ']'" : "an event in braces", error);
        needs_object = c == ',';
        input->needs_comma = false;
        input->at++;
    }
}

int json_input_member(struct json_input *input, struct error *error)
{
    int c = skip_spaces(input);
    if (c == '}') {
        input->at++;
        return 0;
    }
    if (input->has_member) {
        if (c != ',')
            return refuse(input, "',' or '}'", error);
        input->at++;
    }
    input->has_member = true;
    if (skip_spaces(input) != '"')
        return refuse(input, "a key in double quotes", error);
    int r = take_token(input, &input->key, error);
    if (r < 0)
        return r;
    if (skip_spaces(input) != ':')
        return refuse(input, "':'", error);
    input->at++;
    return take_token(input, &input->value, error) ?: 1;
}

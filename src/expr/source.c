#include "expr/source.h"

#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Characters shown of a long line, and how many of them may come before the caret. */
enum { WINDOW = 90, LEAD = 60, ELLIPSIS = 3 };

int32_t kl_decode(const char *text, int32_t *out_character)
{
    static const int32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char first = (unsigned char)text[0];
    *out_character = first < 0x80 ? first : KL_NOT_UTF8;
    if (first < 0xc0 || first > 0xf4)
        return 1;

    const int32_t length = 2 + (first >= 0xe0) + (first >= 0xf0);
    int32_t character = first & 0x7f >> length;
    for (int32_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 1;
        character = character << 6 | (text[i] & 0x3f);
    }
    const bool is_surrogate = character >= 0xd800 && character <= 0xdfff;
    if (character < least[length] || character > 0x10ffff || is_surrogate)
        return 1;
    *out_character = character;
    return length;
}

bool kl_is_printable(int32_t character)
{
    return character >= ' ' && !(character >= 0x7f && character <= 0x9f) &&
           !(character >= 0x200b && character <= 0x200f) &&
           !(character >= 0x2028 && character <= 0x202e) &&
           !(character >= 0x2060 && character <= 0x2069);
}

typedef struct position {
    int32_t line, column;
    const char *line_start;
} position;

static position locate(const char *text, int32_t offset)
{
    position found = {1, 1, text};
    for (const char *next = text; next < text + offset;) {
        int32_t character;
        next += kl_decode(next, &character);
        if (character == '\n' || (character == '\r' && *next != '\n'))
            found = (position){found.line + 1, 1, next};
        else if (character != KL_BYTE_ORDER_MARK)
            found.column++;
    }
    return found;
}

/* Copies up to WINDOW characters of a line, after the first `skipped`. */
static void copy_window(const char *next, int32_t skipped, char *out)
{
    int32_t count = 0;
    while (*next && *next != '\n' && *next != '\r' && count < skipped + WINDOW) {
        int32_t character;
        const int32_t length = kl_decode(next, &character);
        if (character != KL_BYTE_ORDER_MARK && count++ >= skipped) {
            if (kl_is_printable(character))
                out = mempcpy(out, next, (size_t)length);
            else
                *out++ = character == '\t' ? ' ' : '?';
        }
        next += length;
    }
    if (*next && *next != '\n' && *next != '\r')
        out = mempcpy(out, "...", ELLIPSIS);
    *out = '\0';
}

void kl_fault(kl_source *source, int32_t offset, kernlet_status status, const char *format, ...)
{
    if (source->status != KERNLET_OK)
        return;
    source->status = status;
    if (!source->error)
        return;

    char cause[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);

    const position at = locate(source->text, offset);
    const int32_t skipped = at.column > WINDOW ? at.column - 1 - LEAD : 0;
    char line[4 * WINDOW + ELLIPSIS + 1];
    copy_window(at.line_start, skipped, line);

    const char *role = source->role;
    kl_describe(source->error, status, "%s%s%s%s\n%s%s\n%*s", role ? "in " : "", role ? role : "",
                role ? ": " : "", cause, skipped ? "..." : "", line,
                at.column - skipped + (skipped ? ELLIPSIS : 0), "^");
    source->error->line = at.line;
    source->error->column = at.column;
}

void kl_fault_memory(kl_source *source)
{
    if (source->status == KERNLET_OK)
        source->status = KL_OUT_OF_MEMORY(source->error);
}

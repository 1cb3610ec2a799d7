#include "search/filter/clues.h"

#include <string.h>

#define FIRST_LEAD_BYTE 0xc2

/* Whether words.c may fold a character to ASCII, or drop it: a letter in full width, a ligature, ß, ı or a dot above.
 */
static bool may_become_ascii(gunichar c)
{
    gunichar parts[G_UNICHAR_MAX_DECOMPOSITION_LENGTH];
    size_t count = g_unichar_fully_decompose(c, TRUE, parts, G_N_ELEMENTS(parts));
    for (size_t i = 0; i < count; i++) {
        if (parts[i] >= 0x80 && parts[i] != 0xdf && parts[i] != 0x1e9e && parts[i] != 0x131 && parts[i] != 0x307)
            return false;
    }
    return true;
}

static bool begins_with_any(const char *at, size_t left, const Text *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        /* The last letter rules out most. */
        size_t size = words[i]->size;
        if (size <= left && (at[size - 1] | ' ') == (words[i]->data[size - 1] | ' ') &&
            g_ascii_strncasecmp(at, words[i]->data, size) == 0)
            return true;
    }
    return false;
}

bool may_have_any_word(Fragment bytes, const Text *const *words, size_t count)
{
    bool is_clue[UCHAR_MAX + 1] = {0};
    bool are_ascii = true;
    memset(is_clue + FIRST_LEAD_BYTE, true, sizeof is_clue - FIRST_LEAD_BYTE);
    for (size_t i = 0; i < count; i++) {
        are_ascii &= g_str_is_ascii(words[i]->data);
        is_clue[(guchar)words[i]->data[0]] = is_clue[(guchar)g_ascii_toupper(words[i]->data[0])] = true;
    }
    for (const char *at = bytes.text, *end = bytes.size == 0 ? at : at + bytes.size; at != end; at++) {
        if (G_LIKELY(!is_clue[(guchar)*at]))
            continue;
        if ((guchar)*at < 0x80) {
            if (begins_with_any(at, (size_t)(end - at), words, count))
                return true;
        } else if (at + 1 < end && ((guchar)at[1] & 0xc0U) == 0x80) {
            gunichar c = g_utf8_get_char_validated(at, end - at);
            if (g_unichar_validate(c) && (!are_ascii || may_become_ascii(c)))
                return true;
        }
    }
    return false;
}

#include "api/camunda/selection/like.h"

#include "base/error.h"
#include "base/limits.h"

static size_t next_character(const Text *text, size_t at)
{
    return MIN(at + (size_t)g_utf8_skip[(guchar)text->data[at]], text->size);
}

bool like_matches(const Text *pattern, const Text *text, GError **error)
{
    /* A mismatch need only go back to the latest %, which then takes one more character. */
    const char *after_any = NULL;
    size_t resume = 0;
    const char *next = pattern->data;
    size_t at = 0;
    for (size_t steps = 0; at < text->size; steps++) {
        if (steps > LIKE_STEPS_MAX + 2 * text->size)
            return *error == NULL &&
                   fail(error, PAWL_ERROR_INVALID, "a Like pattern takes too long on a text of %zu bytes", text->size);
        const char *plain = next[0] == '\\' && next[1] != '\0' ? next + 1 : next;
        if (*next == '%') {
            after_any = ++next;
            resume = at;
        } else if (*next == '_') {
            next++;
            at = next_character(text, at);
        } else if (*next != '\0' && *plain == text->data[at]) {
            next = plain + 1;
            at++;
        } else if (after_any != NULL) {
            next = after_any;
            at = resume = next_character(text, resume);
        } else {
            return false;
        }
    }
    return next[strspn(next, "%")] == '\0';
}

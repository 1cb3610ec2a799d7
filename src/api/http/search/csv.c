#include "api/http/search/csv.h"

#include "bpmn/value/json.h"

#include <string.h>

/* Excel holds 32,767 UTF-16 units in a cell, and spills the rest into cells of its own. */
#define CELL_UNITS_MAX 32000

/* The last four are the full-width forms, which some locales take too. */
static bool begins_formula(gunichar c)
{
    return c == '=' || c == '+' || c == '-' || c == '@' || c == 0xFF1D || c == 0xFF0B || c == 0xFF0D || c == 0xFF20;
}

static bool needs_quotes(Fragment text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (text.text[i] != '\0' && strchr(",;\"\t\r\n", text.text[i]) != NULL)
            return true;
    }
    return false;
}

/* Where a semicolon separates cells, a spreadsheet misses these quotes, and so begins a cell after each semicolon or
 * line break in the text too. */
void csv_put_text(GString *out, Fragment text)
{
    const char *quote = needs_quotes(text) ? "\"" : "";
    g_string_append(out, quote);
    bool may_begin_cell = true;
    size_t units = 0;
    const char *at = text.text;
    for (; at < text.text + text.size && units < CELL_UNITS_MAX; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        bool is_guarded = (may_begin_cell && begins_formula(c)) || (at == text.text && (c == '\t' || c == '\r'));
        if (is_guarded || c == '"')
            g_string_append_c(out, is_guarded ? '\'' : '"');
        g_string_append_unichar(out, c == 0 ? 0xFFFD : c);
        units += 1 + (size_t)is_guarded + (c > 0xFFFF);
        may_begin_cell =
            c == ';' || c == '\r' || c == '\n' || (may_begin_cell && !is_guarded && (c == '"' || g_unichar_isspace(c)));
    }
    if (at < text.text + text.size)
        g_string_append(out, "…");
    g_string_append(out, quote);
}

static bool is_number(const Text *text)
{
    const char *digits = text->data + (text->data[0] == '-');
    const char *end = digits + strspn(digits, G_CSET_DIGITS);
    if (end > digits && *end == '.')
        end += 1 + strspn(end + 1, G_CSET_DIGITS);
    return end > digits && end == text->data + text->size;
}

static bool is_shown_as_text(Fragment tag)
{
    static const char *const tags[] = {"Date", "PlainDateTime", "PlainDate", "PlainTime", "Duration", "URL"};
    for (size_t i = 0; i < G_N_ELEMENTS(tags); i++)
        if (fragment_is_text(tag, tags[i]))
            return true;
    return false;
}

void csv_put_value(GString *out, Fragment json)
{
    char kind = fragment_kind(json);
    Fragment tag = kind == '{' ? json_text_member(json, "$pawl") : (Fragment){0};
    bool is_numeric =
        fragment_is_text(tag, "BigInt") || fragment_is_text(tag, "Decimal") || fragment_is_text(tag, "number");
    bool is_boxed = is_numeric || is_shown_as_text(tag);
    g_autoptr(Text) string = json_text_decode(is_boxed ? json_text_member(json, "value") : json);
    if (string != NULL && is_numeric && is_number(string) && string->size <= CELL_UNITS_MAX) {
        g_string_append(out, string->data);
    } else if (string != NULL) {
        csv_put_text(out, fragment_of(string));
    } else if (kind == '{' || kind == '[' || json.size > CELL_UNITS_MAX) {
        g_autoptr(GString) compact = g_string_new(NULL);
        json_append_compact(compact, json);
        csv_put_text(out, (Fragment){compact->str, compact->len});
    } else if (!fragment_is_null(json)) {
        g_string_append_len(out, json.text, (gssize)json.size);
    }
}

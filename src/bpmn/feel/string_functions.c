/* Positions and lengths count Unicode characters. */
#include "bpmn/feel/functions.h"

#include <string.h>

static bool starts_character(char byte)
{
    return (byte & 0xc0) != 0x80;
}

/* GLib's own functions stop at a NUL, which a string may hold. */
static int64_t character_count(const Text *text)
{
    int64_t count = 0;
    for (size_t i = 0; i < text->size; i++)
        count += starts_character(text->data[i]);
    return count;
}

/* The offset that is `count` characters after `offset`, or that of the end. */
static size_t skip_characters(const Text *text, size_t offset, int64_t count)
{
    for (; offset < text->size; offset++)
        if (starts_character(text->data[offset]) && count-- <= 0)
            break;
    return offset;
}

static Datum take_string(FeelRun *run, char *string)
{
    Datum datum = datum_string(run, string, strlen(string));
    g_free(string);
    return datum;
}

static Datum to_string(const FeelCall *call)
{
    return datum_to_string(call->run, call->arguments[0]);
}

static Datum length(const FeelCall *call)
{
    return datum_whole(character_count(call->arguments[0].text));
}

static Datum substring(const FeelCall *call)
{
    const Text *text = call->arguments[0].text;
    int64_t place = 0;
    int64_t count = INT32_MAX;
    if (!feel_place(call->arguments[1], character_count(text), &place) ||
        (call->count > 2 && !datum_to_int(call->arguments[2], &count)))
        return NO_DATUM;
    size_t start = skip_characters(text, 0, place);
    return datum_string(call->run, text->data + start, skip_characters(text, start, count) - start);
}

static const char *find_match(const FeelCall *call)
{
    const Text *text = call->arguments[0].text;
    return memmem(text->data, text->size, call->arguments[1].text->data, call->arguments[1].text->size);
}

static Datum contains(const FeelCall *call)
{
    return datum_boolean(find_match(call) != NULL);
}

static Datum before_match(const FeelCall *call)
{
    const char *start = call->arguments[0].text->data;
    const char *found = find_match(call);
    return datum_string(call->run, start, found == NULL ? 0 : found - start);
}

static Datum after_match(const FeelCall *call)
{
    const char *end = call->arguments[0].text->data + call->arguments[0].text->size;
    const char *found = find_match(call);
    const char *start = found == NULL ? end : found + call->arguments[1].text->size;
    return datum_string(call->run, start, end - start);
}

/* The variant says whether it is the end. */
static Datum has_at_edge(const FeelCall *call)
{
    const Text *text = call->arguments[0].text;
    const Text *match = call->arguments[1].text;
    return datum_boolean(
        match->size <= text->size &&
        memcmp(text->data + (call->variant ? text->size - match->size : 0), match->data, match->size) == 0);
}

static Datum change_case(const FeelCall *call)
{
    const Text *text = call->arguments[0].text;
    GString *out = g_string_new(NULL);
    for (const char *at = text->data; at <= text->data + text->size && feel_spend(call->run, 1); at += strlen(at) + 1) {
        if (!feel_spend(call->run, strlen(at) / 2))
            break;
        g_autofree char *changed = call->variant ? g_utf8_strup(at, -1) : g_utf8_strdown(at, -1);
        feel_append(call->run, out, "", at > text->data);
        feel_append(call->run, out, changed, strlen(changed));
    }
    return datum_built(call->run, out);
}

static Datum trim(const FeelCall *call)
{
    const char *start = call->arguments[0].text->data;
    const char *end = start + call->arguments[0].text->size;
    while (start < end && (guchar)*start <= ' ')
        start++;
    while (start < end && (guchar)end[-1] <= ' ')
        end--;
    return datum_string(call->run, start, end - start);
}

static Datum is_blank(const FeelCall *call)
{
    Datum trimmed = trim(call);
    return datum_boolean(trimmed.kind == DATUM_STRING && trimmed.text->size == 0);
}

static Datum to_base64(const FeelCall *call)
{
    const Text *text = call->arguments[0].text;
    return take_string(call->run, g_base64_encode((const guchar *)text->data, text->size));
}

static void append_argument(const FeelCall *call, GString *out, guint place)
{
    if (place < call->count && call->arguments[place].kind == DATUM_STRING)
        feel_append(call->run, out, call->arguments[place].text->data, call->arguments[place].text->size);
}

static Datum join(const FeelCall *call)
{
    g_autoptr(GString) out = g_string_new(NULL);
    bool is_first = true;
    append_argument(call, out, 2);
    for (guint i = 0; i < call->arguments[0].list.count && feel_spend(call->run, 1); i++) {
        Datum item = datum_at(call->arguments[0], i);
        if (item.kind == DATUM_NULL)
            continue;
        if (item.kind != DATUM_STRING)
            return NO_DATUM;
        if (!is_first)
            append_argument(call, out, 1);
        feel_append(call->run, out, item.text->data, item.text->size);
        is_first = false;
    }
    append_argument(call, out, 3);
    return datum_built(call->run, g_steal_pointer(&out));
}

const FeelFunction FEEL_STRING_FUNCTIONS[] = {
    {"string", "from", "a", to_string, 0},
    {"string length", "string", "s", length, 0},
    {"substring", "string, start position, length", "sn|n", substring, 0},
    {"substring before", "string, match", "ss", before_match, 0},
    {"substring after", "string, match", "ss", after_match, 0},
    {"contains", "string, match", "ss", contains, 0},
    {"starts with", "string, match", "ss", has_at_edge, false},
    {"ends with", "string, match", "ss", has_at_edge, true},
    {"upper case", "string", "s", change_case, true},
    {"lower case", "string", "s", change_case, false},
    {"trim", "string", "s", trim, 0},
    {"is blank", "string", "s", is_blank, 0},
    {"to base64", "value", "s", to_base64, 0},
    {"string join", "list, delimiter, prefix, suffix", "l|ass", join, 0},
    {0},
};

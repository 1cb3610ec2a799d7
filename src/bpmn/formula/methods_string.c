/* java.lang.String. Positions count UTF-16 units, as Java's do. */
#include "bpmn/formula/method.h"
#include "bpmn/value/json.h"

enum {
    AT_START,
    AT_END,
    ANYWHERE
};

static size_t units_of(char byte)
{
    return (byte & 0xc0) == 0x80 ? 0 : (byte & 0xf8) == 0xf0 ? 2 : 1;
}

static int64_t count_units(const char *bytes, size_t size)
{
    size_t units = 0;
    for (size_t i = 0; i < size; i++)
        units += units_of(bytes[i]);
    return (int64_t)units;
}

/* The offset of the first character that begins at or after that position. */
static size_t offset_of(const Text *text, int64_t position)
{
    size_t offset = 0;
    for (int64_t units = 0; offset < text->size && (units < position || units_of(text->data[offset]) == 0); offset++)
        units += (int64_t)units_of(text->data[offset]);
    return offset;
}

static Value *length(const Call *call)
{
    const Text *text = value_content(call->self);
    return integer_of(count_units(text->data, text->size));
}

static Value *is_empty(const Call *call)
{
    Fragment text = fragment_of(value_content(call->self));
    return value_boolean((call->variant ? fragment_trim(text) : text).size == 0);
}

static Value *trim(const Call *call)
{
    Fragment trimmed = fragment_trim(fragment_of(value_content(call->self)));
    return string_of(trimmed.text, trimmed.size);
}

static Value *concat(const Call *call)
{
    const Text *text = value_content(call->self);
    g_autoptr(GString) joined = g_string_new_len(text->data, (gssize)text->size);
    g_string_append_len(joined, call->texts[0]->data, (gssize)call->texts[0]->size);
    return string_of(joined->str, joined->len);
}

static Value *repeat(const Call *call)
{
    const Text *text = value_content(call->self);
    if (call->numbers[0] < 0)
        return call_fail(call, "the count is negative");
    size_t size = text->size * (size_t)MIN(call->numbers[0], INT32_MAX);
    if (!check_result_size(size, call->error))
        return NULL;
    g_autofree char *repeated = g_malloc(size + 1);
    for (size_t offset = 0; offset < size; offset += text->size)
        memcpy(repeated + offset, text->data, text->size);
    return string_of(repeated, size);
}

static Value *has_part(const Call *call)
{
    const Text *text = value_content(call->self);
    const Text *part = call->texts[0];
    if (part->size > text->size)
        return value_boolean(false);
    const char *start = call->variant == AT_END ? text->data + text->size - part->size : text->data;
    return value_boolean(memmem(start, call->variant == ANYWHERE ? text->size : part->size, part->data, part->size));
}

static Value *index_of(const Call *call)
{
    const Text *text = value_content(call->self);
    size_t from = offset_of(text, call->numbers[1]);
    const char *found = memmem(text->data + from, text->size - from, call->texts[0]->data, call->texts[0]->size);
    return integer_of(found == NULL ? -1 : count_units(text->data, (size_t)(found - text->data)));
}

static char *reversed(const Text *text)
{
    char *copy = g_malloc(text->size + 1);
    for (size_t i = 0; i < text->size; i++)
        copy[i] = text->data[text->size - 1 - i];
    return copy;
}

/* Only a forward search is sure to be linear. */
static Value *last_index_of(const Call *call)
{
    const Text *text = value_content(call->self);
    const Text *part = call->texts[0];
    g_autofree char *backward = reversed(text);
    g_autofree char *wanted = reversed(part);
    const char *found = memmem(backward, text->size, wanted, part->size);
    return integer_of(found == NULL ? -1
                                    : count_units(text->data, text->size - part->size - (size_t)(found - backward)));
}

/* The variant is true for charAt. */
static Value *substring(const Call *call)
{
    const Text *text = value_content(call->self);
    int64_t units = count_units(text->data, text->size);
    int64_t begin = call->numbers[0];
    int64_t end = call->variant ? MIN(begin, units) + 1 : call->count == 2 ? call->numbers[1] : units;
    if (begin < 0 || begin > end || end > units)
        return call_fail(call, "begin %" PRId64 ", end %" PRId64 ", length %" PRId64 " is out of range", begin, end,
                         units);
    size_t from = offset_of(text, begin);
    return string_of(text->data + from, offset_of(text, end) - from);
}

static char *in_case(const Text *text, bool upper)
{
    g_autofree char *valid = g_utf8_make_valid(text->data, (gssize)text->size);
    return upper ? g_utf8_strup(valid, -1) : g_utf8_strdown(valid, -1);
}

static Value *change_case(const Call *call)
{
    g_autofree char *changed = in_case(value_content(call->self), call->variant);
    return value_string(changed);
}

static Value *equals_ignoring_case(const Call *call)
{
    g_autofree char *own = in_case(value_content(call->self), false);
    g_autofree char *other = in_case(call->texts[0], false);
    return value_boolean(!value_is_null(call->arguments[0]) && g_str_equal(own, other));
}

static Value *replace(const Call *call)
{
    const Text *text = value_content(call->self);
    const Text *old = call->texts[0];
    const char *end = text->data + text->size;
    g_autoptr(GString) out = g_string_new(NULL);
    const char *copied = text->data;
    const char *found;
    /* The empty text is found before each character, and at the end. */
    for (const char *at = copied; at <= end && (found = memmem(at, (size_t)(end - at), old->data, old->size)) != NULL;
         at = found + MAX(old->size, 1)) {
        if (units_of(*found) == 0)
            continue;
        g_string_append_len(out, copied, found - copied);
        g_string_append_len(out, call->texts[1]->data, (gssize)call->texts[1]->size);
        copied = found + old->size;
        if (!check_result_size(out->len, call->error))
            return NULL;
    }
    g_string_append_len(out, copied, end - copied);
    return string_of(out->str, out->len);
}

static Value *get_bytes(const Call *call)
{
    return value_document(VALUE_BYTES, value_content(call->self));
}

const Method STRING_METHODS[] = {
    {"length", "", .run = length},
    {"isEmpty", "", is_empty, false, METHOD_GLANCES},
    {"isBlank", "", is_empty, .variant = true},
    {"trim", "", .run = trim},
    {"strip", "", .run = trim},
    {"concat", "s", .run = concat},
    {"repeat", "n", .run = repeat},
    {"startsWith", "s", has_part, AT_START, METHOD_GLANCES},
    {"endsWith", "s", has_part, AT_END, METHOD_GLANCES},
    {"contains", "s", has_part, .variant = ANYWHERE},
    {"indexOf", "s", .run = index_of},
    {"indexOf", "sn", .run = index_of},
    {"lastIndexOf", "s", .run = last_index_of},
    {"substring", "n", .run = substring},
    {"substring", "nn", .run = substring},
    {"charAt", "n", substring, .variant = true},
    {"toLowerCase", "", change_case, .variant = false},
    {"toUpperCase", "", change_case, .variant = true},
    {"equalsIgnoreCase", "s", .run = equals_ignoring_case},
    {"replace", "ss", .run = replace},
    {"getBytes", "", get_bytes, .effect = METHOD_GLANCES},
    /* An XML attribute is a string here, and an enum is its name. */
    {"value", "", itself, .effect = METHOD_GLANCES},
    {"name", "", itself, .effect = METHOD_GLANCES},
    {0},
};

/* Follows a field's path through users' data: JSON text with the tags of docs/values.md, and the values of variables.
 */
#include "core/policy/paths.h"
#include "base/containers.h"
#include "base/limits.h"
#include "bpmn/value/forms.h"
#include "bpmn/value/json.h"
#include "search/documents/internal.h"

#include <math.h>

static bool is_at_end(const FieldWalk *walk)
{
    return walk->depth >= field_depth(walk->field);
}

bool walk_scalar(FieldWalk *walk, Value *scalar)
{
    g_autoptr(Value) owned = scalar;
    if (!is_at_end(walk) || (walk->wants_only_strings && scalar_type(scalar) != SCALAR_STRING) ||
        (value_is_number(scalar) && isnan(value_as_double(scalar))))
        return true;
    if (walk->visit_named == NULL)
        return walk->visit(walk->context, owned);
    return walk->visit_named(walk->context, walk->below != NULL ? walk->below : walk->field, owned);
}

bool walk_string(FieldWalk *walk, Span span)
{
    Fragment string = document_load(walk->document, span);
    return string.text == NULL || walk_passes_over(walk, string) ||
           walk_scalar(walk, scalar_string(string.text, string.size));
}

bool walk_time(FieldWalk *walk, int64_t time)
{
    return time == 0 || walk_scalar(walk, value_whole(VALUE_DATE, time));
}

bool walk_member(FieldWalk *walk, Fragment name, bool (*walk_inside)(FieldWalk *walk, const void *value),
                 const void *value)
{
    bool is_below = is_at_end(walk);
    if (is_below ? !walk->goes_below || walk->depth == FIELD_DEPTH_MAX || name.size > NAME_BYTES_MAX
                 : !span_equal((Span){name.text, name.size, 0}, walk->field->path->pdata[walk->depth]))
        return true;
    const Field *outer = walk->below;
    Field inner = {0};
    bool is_named = is_below && walk->visit_named != NULL;
    if (is_named) {
        g_autoptr(Text) member = text_mended(name.text, name.size);
        inner = field_member(outer != NULL ? outer : walk->field, member);
        walk->below = &inner;
    }
    walk->depth++;
    bool goes_on = walk_inside(walk, value);
    walk->depth--;
    walk->below = outer;
    field_clear(&inner);
    return goes_on;
}

static bool walk_part(FieldWalk *walk, const void *part);

/* What is between a JSON string's quotes. `decoded` keeps it if it has escapes. */
static Fragment string_content(Fragment string, Text **decoded)
{
    if (string.size < 2)
        return (Fragment){"", 0};
    if (string.text[0] != '"' || memchr(string.text, '\\', string.size) == NULL)
        return (Fragment){string.text + 1, string.size - 2};
    *decoded = json_text_decode(string);
    return fragment_of(*decoded);
}

static bool walk_json_member(FieldWalk *walk, Fragment name, Fragment value)
{
    g_autoptr(Text) decoded = NULL;
    return walk_member(walk, string_content(name, &decoded), walk_part, &value);
}

static bool walk_pairs(FieldWalk *walk, Fragment pairs)
{
    for (FragmentWalk list = fragment_walk(pairs); fragment_next(&list);) {
        Fragment key = fragment_get(list.value, "0");
        if (fragment_kind(key) == '"' && !walk_json_member(walk, key, fragment_get(list.value, "1")))
            return false;
    }
    return true;
}

static bool walk_container(FieldWalk *walk, Fragment json)
{
    for (FragmentWalk parts = fragment_walk(json); fragment_next(&parts);)
        if (!(parts.name.size > 0 ? walk_json_member(walk, parts.name, parts.value) : walk_part(walk, &parts.value)))
            return false;
    return true;
}

/* Takes a value from value_from_plain. */
static bool walk_read_scalar(FieldWalk *walk, Value *scalar)
{
    const Text *digits = value_type(scalar) == VALUE_OBJECT ? value_content(scalar) : NULL;
    if (digits == NULL || digits->size - (digits->data[0] == '-') <= INTEGER_DIGITS_MAX)
        return walk_scalar(walk, scalar);
    double infinite = digits->data[0] == '-' ? -INFINITY : INFINITY;
    value_unref(scalar);
    return walk_scalar(walk, value_double(infinite));
}

/* It counts as the number that its digits would be in JSON. */
static bool walk_decimal(FieldWalk *walk, Fragment value)
{
    g_autoptr(Text) digits = json_text_decode(value);
    char kind = digits == NULL ? '\0' : digits->data[0];
    bool is_number = (kind == '-' || g_ascii_isdigit(kind)) && json_text_check(digits, NULL);
    return !is_number || walk_read_scalar(walk, value_from_plain(fragment_of(digits)));
}

/* Base64 of UTF-16LE that has a lone surrogate, which becomes U+FFFD. */
static bool walk_odd_string(FieldWalk *walk, Fragment value)
{
    g_autoptr(Text) base64 = json_text_decode(value);
    g_autoptr(Text) bytes = base64 == NULL ? NULL : parse_base64(base64);
    g_autoptr(GString) string = g_string_new(NULL);
    const guchar *at = (const guchar *)text_string(bytes);
    for (size_t left = text_size(bytes) / 2; left > 0; left--, at += 2) {
        gunichar c = at[0] | (gunichar)at[1] << 8U;
        if (c >> 10U == 0x36 && left > 1 && at[3] >> 2U == 0x37) {
            c = 0x10000 + ((c & 0x3ffU) << 10U | (at[3] & 3U) << 8U | at[2]);
            left--;
            at += 2;
        }
        g_string_append_unichar(string, g_unichar_validate(c) ? c : 0xfffd);
    }
    return bytes == NULL || walk_scalar(walk, scalar_string(string->str, string->len));
}

/* An object that occurs again. To bound the work, only in a small value, and not from within another. */
static bool walk_reference(FieldWalk *walk, Fragment id)
{
    Fragment whole = walk->tagged;
    if (walk->is_in_reference || whole.size > INLINE_BYTES_MAX)
        return true;
    Fragment shared = path_find_shared(whole, id);
    if (shared.size == 0)
        return true;
    walk->is_in_reference = true;
    bool goes_on = walk_part(walk, &shared);
    walk->is_in_reference = false;
    return goes_on;
}

static bool is_one_of(Fragment tag, const char *const *names)
{
    while (*names != NULL && !fragment_is_text(tag, *names))
        names++;
    return *names != NULL;
}

#define IS_ONE_OF(tag, ...) is_one_of((tag), (const char *const[]){__VA_ARGS__, NULL})

static bool walk_tagged(FieldWalk *walk, Fragment object, Fragment tag)
{
    Fragment value = json_text_member(object, "value");
    if (IS_ONE_OF(tag, "Date")) {
        g_autoptr(Text) text = json_text_decode(value);
        int64_t time;
        return text == NULL || !date_parse(text->data, &time) || walk_read_scalar(walk, value_whole(VALUE_DATE, time));
    }
    if (IS_ONE_OF(tag, "Decimal"))
        return walk_decimal(walk, value);
    if (IS_ONE_OF(tag, "number", "BigInt")) {
        g_autoptr(Value) scalar = value_from_plain(object);
        return fragment_kind(value_json_source(scalar)) == '{' || walk_read_scalar(walk, g_steal_pointer(&scalar));
    }
    if (IS_ONE_OF(tag, "string"))
        return walk_odd_string(walk, value);
    if (IS_ONE_OF(tag, "ref"))
        return walk_reference(walk, json_text_member(object, "id"));
    if (IS_ONE_OF(tag, "call")) {
        Fragment data = json_text_member(object, "data");
        Fragment arguments = json_text_member(object, "arguments");
        Fragment keywords = json_text_member(object, "keywords");
        return walk_part(walk, &data) && walk_part(walk, &arguments) && walk_part(walk, &keywords);
    }
    if (IS_ONE_OF(tag, "Map", "object"))
        return walk_pairs(walk, value);
    if (IS_ONE_OF(tag, "Set", "RegExp", "URL", "Error", "BusinessError", "shared", "PlainDateTime", "PlainDate",
                  "PlainTime", "Duration"))
        return walk_part(walk, &value);
    bool is_bytes = IS_ONE_OF(tag, "Buffer", "ArrayBuffer", "DataView") ||
                    (tag.size > 7 && memcmp(tag.text + tag.size - 6, "Array\"", 6) == 0);
    return is_bytes || IS_ONE_OF(tag, "undefined") || walk_container(walk, object);
}

static bool walk_part(FieldWalk *walk, const void *part)
{
    Fragment json = *(const Fragment *)part;
    char kind = fragment_kind(json);
    if (kind == '[' || kind == '{') {
        if (walk->nesting == SEARCHED_DEPTH_MAX)
            return true;
        Fragment tag = walk->tagged.size > 0 ? json_text_member(json, "$pawl") : (Fragment){0};
        walk->nesting++;
        bool goes_on = tag.size > 0 ? walk_tagged(walk, json, tag) : walk_container(walk, json);
        walk->nesting--;
        return goes_on;
    }
    if (kind == '\0' || !is_at_end(walk))
        return true;
    if (kind != '"')
        return walk->wants_only_strings || walk_read_scalar(walk, value_from_plain(json));
    g_autoptr(Text) decoded = NULL;
    Fragment string = string_content(json, &decoded);
    return walk_passes_over(walk, string) || walk_scalar(walk, scalar_string(string.text, string.size));
}

bool walk_json(FieldWalk *walk, Fragment json)
{
    json = fragment_trim(json);
    walk->tagged = json.size > 0 && memchr(json.text, '$', json.size) != NULL ? json : (Fragment){0};
    /* With no tag and no escape, its strings stand in it as they are. */
    if (walk->may_matter != NULL && json.size > 0 && walk->tagged.size == 0 &&
        memchr(json.text, '\\', json.size) == NULL && walk_passes_over(walk, json))
        return true;
    return walk_part(walk, &json);
}

static bool walk_any_value(FieldWalk *walk, const void *value)
{
    return walk_value(walk, value);
}

/* A list or a map that was built in memory, or else an Object in a format that says nothing here. */
static bool walk_built(FieldWalk *walk, const Value *value)
{
    const GPtrArray *items = value_items(value);
    for (guint i = 0; items != NULL && i < items->len; i++)
        if (!walk_value(walk, items->pdata[i]))
            return false;
    const GArray *members = value_members(value);
    for (guint i = 0; i < array_size(members); i++) {
        const NamedValue *member = &g_array_index(members, NamedValue, i);
        if (!walk_member(walk, fragment_of(member->name), walk_any_value, member->value))
            return false;
    }
    return true;
}

bool walk_value(FieldWalk *walk, const Value *value)
{
    switch (value_is_null(value) ? VALUE_NULL : value_type(value)) {
    case VALUE_BYTES:
        return true;
    case VALUE_FILE: {
        const char *name = value_detail(value, DETAIL_FILE_NAME);
        return name == NULL || walk_scalar(walk, scalar_string(name, strlen(name)));
    }
    case VALUE_STRING:
    case VALUE_XML:
        return walk_string(walk, span_of(value_content(value)));
    case VALUE_JSON:
    case VALUE_OBJECT:
        return value_json_source(value).size > 0 ? walk_json(walk, value_json_source(value)) : walk_built(walk, value);
    case VALUE_NULL:
        return walk_scalar(walk, value_null());
    default:
        return walk_scalar(walk, value_ref((Value *)value));
    }
}

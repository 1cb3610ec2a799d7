/* Values as plain JSON, with or without the tags of docs/values.md. */
#include "base/containers.h"
#include "bpmn/value/internal.h"
#include "bpmn/value/json.h"
#include "bpmn/value/references.h"

#include <math.h>

#define SAFE_INTEGER_MAX ((INT64_C(1) << 53) - 1)

static Value *document_of(Fragment json, ValueType type)
{
    g_autoptr(Text) content = text_new(json.text, json.size);
    return value_document(type, content);
}

static bool is_integer(Fragment digits)
{
    size_t first = fragment_kind(digits) == '-';
    for (size_t i = first; i < digits.size; i++)
        if (!g_ascii_isdigit(digits.text[i]))
            return false;
    return digits.size > first;
}

static Value *read_number(Fragment json)
{
    int64_t whole;
    if (parse_whole(json, &whole))
        return value_whole(whole >= INT32_MIN && whole <= INT32_MAX ? VALUE_INTEGER : VALUE_LONG, whole);
    if (is_integer(json))
        return document_of(json, VALUE_OBJECT);
    g_autofree char *digits = g_strndup(json.text, json.size);
    return value_double(g_ascii_strtod(digits, NULL));
}

/* A Date variable has milliseconds, so a finer moment stays an Object and is passed on as it came. */
static bool is_finer_than_date(const char *text)
{
    const char *point = strpbrk(text, ".,");
    size_t digits = point == NULL ? 0 : strspn(point + 1, G_CSET_DIGITS);
    return digits > 3 && strspn(point + 4, "0") < digits - 3;
}

/* NULL for an object that is not one of the tagged forms that have a type here. */
static Value *read_tagged(Fragment object)
{
    if (memmem(object.text, object.size, "\"$pawl\"", strlen("\"$pawl\"")) == NULL)
        return NULL;
    Fragment tag = json_text_member(object, "$pawl");
    if (fragment_is_text(tag, "undefined"))
        return value_null();
    g_autoptr(Text) text = tag.size == 0 ? NULL : json_text_decode(json_text_member(object, "value"));
    int64_t whole;
    double real;
    if (text == NULL)
        return NULL;
    if (fragment_is_text(tag, "Date") && !is_finer_than_date(text->data) && date_parse(text->data, &whole))
        return value_whole(VALUE_DATE, whole);
    if (fragment_is_text(tag, "number") && parse_double(text->data, &real))
        return value_double(real);
    if (fragment_is_text(tag, "BigInt") && parse_whole(fragment_of(text), &whole))
        return value_whole(VALUE_LONG, whole);
    if (fragment_is_text(tag, "BigInt") && is_integer(fragment_of(text)) && text->data[text->data[0] == '-'] != '0')
        return value_object(text, NULL, NULL);
    bool is_bytes =
        fragment_is_text(tag, "Buffer") || fragment_is_text(tag, "Uint8Array") || fragment_is_text(tag, "ArrayBuffer");
    g_autoptr(Text) bytes = is_bytes ? parse_base64(text) : NULL;
    return bytes == NULL ? NULL : value_document(VALUE_BYTES, bytes);
}

Value *value_from_json(Fragment json, ValueType container)
{
    char kind = fragment_kind(json);
    if (kind == '\0' || kind == 'n')
        return value_null();
    if (kind == 't' || kind == 'f')
        return value_boolean(kind == 't');
    if (kind == '"') {
        g_autoptr(Text) text = json_text_decode(json);
        return value_text(text);
    }
    if (kind != '[' && kind != '{')
        return read_number(json);
    Value *tagged = kind == '{' && container == VALUE_OBJECT ? read_tagged(json) : NULL;
    return tagged != NULL ? tagged : document_of(json, container);
}

Value *value_from_plain(Fragment json)
{
    g_autoptr(Text) whole = references_expand(json);
    return value_from_json(fragment_trim(whole != NULL ? fragment_of(whole) : json), VALUE_OBJECT);
}

GArray *variables_from_plain(Fragment object)
{
    GArray *variables = variables_new();
    g_autoptr(Text) whole = references_expand(object);
    object = fragment_trim(whole != NULL ? fragment_of(whole) : object);
    if (fragment_kind(object) != '{')
        return variables;
    for (FragmentWalk walk = fragment_walk(object); fragment_next(&walk);) {
        g_autoptr(Text) name = json_text_decode(walk.name);
        variables_add(variables, name, value_from_json(walk.value, VALUE_OBJECT));
    }
    return variables;
}

Value *value_parse_json(Text *text, GError **error)
{
    return json_text_check(text, error) ? value_document(VALUE_JSON, text) : NULL;
}

typedef void Writer(GString *out, const Value *value);

static void write_members(GString *out, const GArray *members, Writer *write)
{
    g_string_append_c(out, '{');
    for (guint i = 0; i < array_size(members); i++) {
        const NamedValue *member = &g_array_index(members, NamedValue, i);
        json_append_text(g_string_append(out, i > 0 ? "," : ""), member->name);
        write(g_string_append_c(out, ':'), member->value);
    }
    g_string_append_c(out, '}');
}

static void write_document(GString *out, const Value *value, Writer *write)
{
    Fragment source = value_json_source(value);
    if (value->shape == SHAPE_LIST) {
        const GPtrArray *items = value->parts;
        g_string_append_c(out, '[');
        for (guint i = 0; i < items->len; i++)
            write(g_string_append(out, i > 0 ? "," : ""), items->pdata[i]);
        g_string_append_c(out, ']');
    } else if (value->shape == SHAPE_MAP) {
        write_members(out, value->parts, write);
    } else if (source.size > 0) {
        g_string_append_len(out, source.text, (gssize)source.size);
    } else {
        json_append_text(out, value->content);
    }
}

void value_write_json(GString *out, const Value *value)
{
    switch (value->is_null ? VALUE_NULL : value->type) {
    case VALUE_NULL:
        g_string_append(out, "null");
        break;
    case VALUE_BOOLEAN:
        g_string_append(out, value->whole ? "true" : "false");
        break;
    case VALUE_SHORT:
    case VALUE_INTEGER:
    case VALUE_LONG:
        json_append_whole(out, value->whole);
        break;
    case VALUE_DOUBLE: {
        const char *quote = isfinite(value->real) ? "" : "\"";
        append_double(g_string_append(out, quote), value->real);
        g_string_append(out, quote);
        break;
    }
    case VALUE_DATE:
        g_string_append_printf(out, "\"%s\"", date_format(value->whole).text);
        break;
    case VALUE_BYTES:
    case VALUE_FILE:
        json_append_base64(out, value->content);
        break;
    default:
        write_document(out, value, value_write_json);
    }
}

static void write_bytes(GString *out, const Text *bytes)
{
    json_append_base64(g_string_append(out, "{\"$pawl\":\"Buffer\",\"value\":"), bytes);
    g_string_append_c(out, '}');
}

static void write_file(GString *out, const Value *file)
{
    static const char *const starts[] = {"\"filename\":", "\"mimeType\":", "\"encoding\":"};
    g_string_append_c(out, '{');
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
        if (file->details[i] != NULL) {
            json_append_text(g_string_append(out, starts[i]), file->details[i]);
            g_string_append_c(out, ',');
        }
    }
    write_bytes(g_string_append(out, "\"content\":"), file->content);
    g_string_append_c(out, '}');
}

void value_write_plain(GString *out, const Value *value)
{
    ValueType type = value->is_null ? VALUE_NULL : value->type;
    if (type == VALUE_LONG && (value->whole > SAFE_INTEGER_MAX || value->whole < -SAFE_INTEGER_MAX)) {
        g_string_append_printf(out, "{\"$pawl\":\"BigInt\",\"value\":\"%" PRId64 "\"}", value->whole);
    } else if (type == VALUE_DOUBLE && !isfinite(value->real)) {
        value_write_json(g_string_append(out, "{\"$pawl\":\"number\",\"value\":"), value);
        g_string_append_c(out, '}');
    } else if (type == VALUE_DATE) {
        g_string_append_printf(out, "{\"$pawl\":\"Date\",\"value\":\"%s\"}", date_format_utc(value->whole).text);
    } else if (type == VALUE_BYTES) {
        write_bytes(out, value->content);
    } else if (type == VALUE_FILE) {
        write_file(out, value);
    } else if (type == VALUE_OBJECT) {
        write_document(out, value, value_write_plain);
    } else {
        value_write_json(out, value);
    }
}

Text *variables_to_plain(const GArray *variables)
{
    g_autoptr(GString) out = g_string_new(NULL);
    write_members(out, variables, value_write_plain);
    return text_new(out->str, out->len);
}

/* Values as Java's toString has them. */
#include "bpmn/value/internal.h"
#include "bpmn/value/json.h"

static void describe(GString *out, const Value *value, int depth);

static void append_text(GString *out, const Text *text)
{
    g_string_append_len(out, text->data, (gssize)text->size);
}

static void describe_object(GString *out, const Value *value, int depth)
{
    const GPtrArray *items = depth < OPENED_DEPTH_MAX ? value_items(value) : NULL;
    const GArray *members = depth < OPENED_DEPTH_MAX ? value_members(value) : NULL;
    g_autoptr(Text) string = json_text_decode(value_json_source(value));
    if (items != NULL) {
        g_string_append_c(out, '[');
        for (guint i = 0; i < items->len; i++)
            describe(g_string_append(out, i > 0 ? ", " : ""), items->pdata[i], depth + 1);
        g_string_append_c(out, ']');
    } else if (members != NULL) {
        g_string_append_c(out, '{');
        for (guint i = 0; i < members->len; i++) {
            const NamedValue *member = &g_array_index(members, NamedValue, i);
            append_text(g_string_append(out, i > 0 ? ", " : ""), member->name);
            describe(g_string_append_c(out, '='), member->value, depth + 1);
        }
        g_string_append_c(out, '}');
    } else {
        append_text(out, string != NULL ? string : value_content(value));
    }
}

static void describe(GString *out, const Value *value, int depth)
{
    switch (value->is_null ? VALUE_NULL : value->type) {
    case VALUE_DOUBLE:
        append_double(out, value->real);
        break;
    case VALUE_STRING:
    case VALUE_XML:
        append_text(out, value->content);
        break;
    case VALUE_DATE:
        g_string_append(out, date_describe(value->whole, value_is_date_time(value)).text);
        break;
    case VALUE_BYTES:
    case VALUE_FILE:
        g_string_append_printf(out, "[%zu bytes]", value->content->size);
        break;
    case VALUE_JSON:
        json_append_compact(out, fragment_of(value->content));
        break;
    case VALUE_OBJECT:
        describe_object(out, value, depth);
        break;
    default:
        value_write_json(out, value);
    }
}

Text *value_to_text(const Value *value)
{
    if (value->is_null || value->type == VALUE_STRING)
        return text_ref(value->content);
    g_autoptr(GString) out = g_string_new(NULL);
    describe(out, value, 0);
    return text_new(out->str, out->len);
}

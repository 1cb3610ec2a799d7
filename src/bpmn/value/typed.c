/* Camunda's typed form: {"type", "value", "valueInfo"}. */
#include "base/containers.h"
#include "base/error.h"
#include "bpmn/value/internal.h"
#include "bpmn/value/json.h"

#define JAVA_FORMAT "application/x-java-serialized-object"
/* How much of a user's value an error repeats. */
#define QUOTED_CHARACTERS 100

static const char *const DETAIL_NAMES[] = {"filename", "mimeType", "encoding", "objectTypeName",
                                           "serializationDataFormat"};

static char *quoted(const Text *text)
{
    g_autofree char *valid = g_utf8_make_valid(text->data, (gssize)MIN(text->size, QUOTED_CHARACTERS));
    return g_strconcat("'", valid, text->size > QUOTED_CHARACTERS ? "...'" : "'", NULL);
}

static bool find_type(Fragment name, ValueType *type, GError **error)
{
    g_autoptr(Text) text = json_text_decode(name);
    for (*type = VALUE_NULL; text != NULL && *type <= VALUE_OBJECT; ++*type) {
        const char *known = value_type_name(*type);
        if (g_ascii_toupper(text->data[0]) == known[0] && strcmp(text->data + 1, known + 1) == 0)
            return true;
    }
    if (text == NULL)
        text = text_new(name.text, name.size);
    g_autofree char *shown = quoted(text);
    return fail(error, PAWL_ERROR_INVALID, "Unsupported value type %s", shown);
}

static Value *parse_integer(ValueType type, Fragment digits)
{
    int64_t limit = type == VALUE_SHORT ? INT16_MAX : type == VALUE_INTEGER ? INT32_MAX : INT64_MAX;
    int64_t number;
    return parse_whole(digits, &number) && number <= limit && number >= -limit - 1 ? value_whole(type, number) : NULL;
}

/* NULL if the text is not of that type. */
static Value *parse_scalar(ValueType type, Text *text)
{
    int64_t time;
    double real;
    if (type == VALUE_STRING)
        return value_text(text);
    if (type == VALUE_BYTES) {
        g_autoptr(Text) bytes = parse_base64(text);
        return bytes == NULL ? NULL : value_document(type, bytes);
    }
    if (text->size == 0 || text_is(text, "null"))
        return value_null_of(type);
    switch (type) {
    case VALUE_BOOLEAN: {
        bool truth = g_ascii_strcasecmp(text->data, "true") == 0;
        return truth || g_ascii_strcasecmp(text->data, "false") == 0 ? value_boolean(truth) : NULL;
    }
    case VALUE_DOUBLE:
        return parse_double(text->data, &real) ? value_double(real) : NULL;
    case VALUE_DATE:
        return date_parse(text->data, &time) ? value_whole(type, time) : NULL;
    case VALUE_NULL:
        return NULL;
    default:
        return parse_integer(type, fragment_trim(fragment_of(text)));
    }
}

static Value *read_scalar(ValueType type, Fragment json, GError **error)
{
    g_autoptr(Value) given = value_from_json(json, VALUE_OBJECT);
    if (given->type == type)
        return g_steal_pointer(&given);
    if (given->is_null)
        return value_null_of(type);
    g_autoptr(Text) text = value_to_text(given);
    Value *value = parse_scalar(type, text);
    if (value == NULL) {
        g_autofree char *shown = quoted(text);
        fail(error, PAWL_ERROR_INVALID, "Cannot convert value %s of type '%s'%s", shown, value_type_name(type),
             type == VALUE_DATE ? ": write a date as 2015-10-22T15:01:27.000+0000" : "");
    }
    return value;
}

static Text *read_detail(Fragment info, ValueDetail detail)
{
    return json_text_decode(json_text_member(info, DETAIL_NAMES[detail]));
}

static Value *read_file(const Text *encoded, Fragment info, GError **error)
{
    g_autoptr(Text) name = read_detail(info, DETAIL_FILE_NAME);
    g_autoptr(Text) mime_type = read_detail(info, DETAIL_MIME_TYPE);
    g_autoptr(Text) encoding = read_detail(info, DETAIL_ENCODING);
    g_autoptr(Text) content = encoded == NULL ? NULL : parse_base64(encoded);
    if (name == NULL)
        fail(error, PAWL_ERROR_INVALID, "Cannot create file without filename: give it in valueInfo");
    else if (encoded != NULL && content == NULL)
        fail(error, PAWL_ERROR_INVALID, "the value of a File must be in base64");
    else
        return value_file(content, name, mime_type, encoding);
    return NULL;
}

static bool check_object(const Text *content, const Text *type_name, const Text *format, GError **error)
{
    if (format == NULL || text_is(format, JAVA_FORMAT))
        return fail(error, PAWL_ERROR_INVALID,
                    "Java serialization format is prohibited, as Pawl has no JVM: send the Object as JSON, and set "
                    "valueInfo.serializationDataFormat to " JSON_FORMAT);
    if (type_name == NULL)
        return fail(error, PAWL_ERROR_INVALID, "no 'objectTypeName' provided in the valueInfo of an Object");
    return !text_is(format, JSON_FORMAT) || json_text_check(content, error);
}

static Value *read_object(Text *content, Fragment info, GError **error)
{
    g_autoptr(Text) type_name = read_detail(info, DETAIL_TYPE_NAME);
    g_autoptr(Text) format = read_detail(info, DETAIL_FORMAT);
    bool is_good = content == NULL || check_object(content, type_name, format, error);
    return is_good ? value_object(content, type_name, format) : NULL;
}

static Value *read_value(Fragment type_name, Fragment json, Fragment info, GError **error)
{
    ValueType type;
    if (fragment_is_null(type_name))
        return value_from_json(json, VALUE_OBJECT);
    if (!find_type(type_name, &type, error))
        return NULL;
    if (type <= VALUE_BYTES)
        return read_scalar(type, json, error);
    g_autoptr(Text) text = json_text_decode(json);
    if (text == NULL && !fragment_is_null(json)) {
        fail(error, PAWL_ERROR_INVALID, "Must provide 'null' or String value for a value of type '%s'",
             value_type_name(type));
        return NULL;
    }
    if (type == VALUE_FILE)
        return read_file(text, info, error);
    if (type == VALUE_OBJECT)
        return read_object(text, info, error);
    return type == VALUE_JSON && text != NULL ? value_parse_json(text, error) : value_document(type, text);
}

Value *value_from_typed(Fragment typed, GError **error)
{
    Fragment type = {0};
    Fragment json = {0};
    Fragment info = {0};
    typed = fragment_trim(typed);
    if (fragment_kind(typed) != '{' && !fragment_is_null(typed)) {
        fail(error, PAWL_ERROR_INVALID, "a value must be an object such as {\"value\": 5, \"type\": \"Integer\"}");
        return NULL;
    }
    for (FragmentWalk walk = fragment_walk(typed); fragment_next(&walk);) {
        if (fragment_is_text(walk.name, "value"))
            json = walk.value;
        else if (fragment_is_text(walk.name, "type"))
            type = walk.value;
        else if (fragment_is_text(walk.name, "valueInfo"))
            info = walk.value;
    }
    Fragment transient = json_text_member(info, "transient");
    if (!fragment_is_null(transient) && fragment_kind(transient) != 't' && fragment_kind(transient) != 'f') {
        fail(error, PAWL_ERROR_INVALID, "The property 'transient' should have a value of type 'boolean'");
        return NULL;
    }
    Value *value = read_value(type, json, info, error);
    if (value == NULL || fragment_kind(transient) != 't')
        return value;
    g_autoptr(Value) lasting = value;
    return value_with_transience(lasting, true);
}

GArray *variables_from_typed(Fragment object, GError **error)
{
    object = fragment_trim(object);
    if (fragment_kind(object) != '{' && !fragment_is_null(object)) {
        fail(error, PAWL_ERROR_INVALID, "variables must be an object that has a typed value for each name");
        return NULL;
    }
    g_autoptr(GArray) variables = variables_new();
    for (FragmentWalk walk = fragment_walk(object); fragment_next(&walk);) {
        g_autoptr(Text) name = json_text_decode(walk.name);
        Value *value = value_from_typed(walk.value, error);
        if (value == NULL) {
            g_autofree char *shown = quoted(name);
            g_prefix_error(error, "variable %s: ", shown);
            return NULL;
        }
        variables_add(variables, name, value);
    }
    return g_steal_pointer(&variables);
}

void value_write_typed(GString *out, const Value *value, bool deserializes)
{
    g_string_append(g_string_append(out, "\"type\":\""), value_type_name(value->type));
    g_string_append(out, "\",\"value\":");
    if (value->is_null || value->type == VALUE_FILE)
        g_string_append(out, "null");
    else if (value->type == VALUE_JSON || (value->type == VALUE_OBJECT && !deserializes))
        json_append_text(out, value_content(value));
    else
        value_write_json(out, value);
    g_string_append(out, ",\"valueInfo\":{");
    const char *comma = "";
    for (ValueDetail detail = DETAIL_FILE_NAME; detail <= DETAIL_FORMAT; detail++) {
        const char *text = value_detail(value, detail);
        if (text != NULL) {
            g_string_append_printf(out, "%s\"%s\":", comma, DETAIL_NAMES[detail]);
            json_append_string(out, text, strlen(text));
            comma = ",";
        }
    }
    if (value->is_transient)
        g_string_append(g_string_append(out, comma), "\"transient\":true");
    g_string_append_c(out, '}');
}

void variables_write_typed(GString *out, const GArray *variables, bool deserializes)
{
    g_string_append_c(out, '{');
    for (guint i = 0; i < array_size(variables); i++) {
        const NamedValue *variable = &g_array_index(variables, NamedValue, i);
        json_append_text(g_string_append(out, i > 0 ? "," : ""), variable->name);
        value_write_typed(g_string_append(out, ":{"), variable->value, deserializes);
        g_string_append_c(out, '}');
    }
    g_string_append_c(out, '}');
}

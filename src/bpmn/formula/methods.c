#include "bpmn/formula/methods.h"

#include "base/error.h"
#include "base/limits.h"
#include "bpmn/formula/method.h"
#include "bpmn/value/forms.h"
#include "bpmn/value/json.h"

#include <math.h>

Value *call_fail(const Call *call, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *shown = excerpt(reason);
    fail(call->error, PAWL_ERROR_PROCESS, "%s(): %s", call->name, shown);
    return NULL;
}

bool check_result_size(size_t size, GError **error)
{
    return size <= VALUE_BYTES_MAX ||
           fail(error, PAWL_ERROR_PROCESS, "the result would be larger than %zu MiB", VALUE_BYTES_MAX / MIB);
}

Value *string_of(const char *bytes, size_t size)
{
    g_autoptr(Text) text = text_new(bytes, size);
    return value_text(text);
}

Value *integer_of(int64_t number)
{
    return value_whole(VALUE_INTEGER, number);
}

static Value *to_string(const Call *call)
{
    g_autoptr(Text) text = value_to_text(call->self);
    return value_text(text);
}

static Value *equals(const Call *call)
{
    g_autoptr(Value) other = unbox(call->arguments[0]);
    return value_boolean(value_equal(call->self, other));
}

static Value *compare_to(const Call *call)
{
    g_autoptr(Value) other = unbox(call->arguments[0]);
    int order;
    if (value_compare(call->self, other, &order))
        return integer_of(order);
    return call_fail(call, "Cannot compare %s and %s", value_type_name(value_type(call->self)),
                     value_type_name(value_type(other)));
}

Value *itself(const Call *call)
{
    return value_ref(call->self);
}

static Value *convert_number(const Call *call)
{
    int64_t whole;
    if (call->variant == VALUE_DOUBLE)
        return value_double(value_as_double(call->self));
    coerce_to_whole(call->self, &whole, NULL);
    if (call->variant != VALUE_LONG && value_type(call->self) == VALUE_DOUBLE)
        whole = CLAMP(whole, INT32_MIN, INT32_MAX);
    return value_whole(call->variant, call->variant == VALUE_SHORT     ? (int16_t)whole
                                      : call->variant == VALUE_INTEGER ? (int32_t)whole
                                                                       : whole);
}

static Value *is_nan(const Call *call)
{
    return value_boolean(isnan(value_as_double(call->self)));
}

static Value *file_detail(const Call *call)
{
    return value_string(value_detail(call->self, call->variant));
}

static const Method COMMON_METHODS[] = {
    {"toString", "", .run = to_string},
    {"equals", "v", .run = equals},
    {"compareTo", "v", .run = compare_to},
    {0},
};

static const Method BOOLEAN_METHODS[] = {{"booleanValue", "", .run = itself}, {0}};

static const Method NUMBER_METHODS[] = {
    {"shortValue", "", convert_number, .variant = VALUE_SHORT},
    {"intValue", "", convert_number, .variant = VALUE_INTEGER},
    {"longValue", "", convert_number, .variant = VALUE_LONG},
    {"floatValue", "", convert_number, .variant = VALUE_DOUBLE},
    {"doubleValue", "", convert_number, .variant = VALUE_DOUBLE},
    {"isNaN", "", .run = is_nan},
    {0},
};

static const Method FILE_METHODS[] = {
    {"getFilename", "", file_detail, DETAIL_FILE_NAME, METHOD_GLANCES},
    {"getMimeType", "", file_detail, DETAIL_MIME_TYPE, METHOD_GLANCES},
    {"getEncoding", "", file_detail, DETAIL_ENCODING, METHOD_GLANCES},
    {0},
};

/* The "Total" of getTotal or isTotal, or NULL for a name that is no getter's. */
static const char *property_of(const char *getter)
{
    const char *rest = g_str_has_prefix(getter, "get") ? getter + 3 : g_str_has_prefix(getter, "is") ? getter + 2 : "";
    return g_ascii_isupper(*rest) ? rest : NULL;
}

/* Borrowed. Serialisers differ on the case of names such as URL, so another case will do. */
static Value *find_by_getter(const Value *object, const char *getter)
{
    const char *property = property_of(getter);
    const GArray *members = property != NULL && value_type(object) == VALUE_OBJECT ? value_members(object) : NULL;
    Value *found = NULL;
    for (guint i = 0; members != NULL && i < members->len; i++) {
        const NamedValue *member = &g_array_index(members, NamedValue, i);
        const char *name = member->name->data;
        if (g_ascii_strcasecmp(name, property) == 0 && (found == NULL || g_str_equal(name + 1, property + 1)))
            found = member->value;
    }
    return found != NULL ? found : variables_find(members, getter);
}

static Value *get_member(const Call *call)
{
    return value_ref(find_by_getter(call->self, call->name));
}

static const Method GETTER = {"", "", get_member, .effect = METHOD_GLANCES};

static const Method *find_in(const Method *table, const char *name, size_t count)
{
    for (; table != NULL && table->name != NULL; table++)
        if (table->name[0] == name[0] && strcmp(table->name, name) == 0 && strlen(table->parameters) == count)
            return table;
    return NULL;
}

static const Method *table_of(const Value *self)
{
    switch (value_type(self)) {
    case VALUE_BOOLEAN:
        return BOOLEAN_METHODS;
    case VALUE_STRING:
        return STRING_METHODS;
    case VALUE_DATE:
        return DATE_METHODS;
    case VALUE_FILE:
        return FILE_METHODS;
    case VALUE_JSON:
        return JSON_METHODS;
    case VALUE_XML:
        return XML_METHODS;
    case VALUE_OBJECT:
        return value_items(self) != NULL ? LIST_METHODS : value_members(self) != NULL ? MAP_METHODS : NULL;
    default:
        return value_is_number(self) ? NUMBER_METHODS : NULL;
    }
}

const Method *method_find(const Value *self, const char *name, size_t count)
{
    const Method *tables[] = {
        table_of(self),
        value_type(self) == VALUE_STRING ? PATTERN_METHODS : NULL,
        value_is_date_time(self) ? DATE_TIME_METHODS : NULL,
        COMMON_METHODS,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        const Method *method = find_in(tables[i], name, count);
        if (method != NULL)
            return method;
    }
    return count == 0 && find_by_getter(self, name) != NULL ? &GETTER : NULL;
}

bool method_exists(const char *name, size_t count)
{
    const Method *tables[] = {COMMON_METHODS,    BOOLEAN_METHODS, NUMBER_METHODS, STRING_METHODS,
                              PATTERN_METHODS,   LIST_METHODS,    MAP_METHODS,    DATE_METHODS,
                              DATE_TIME_METHODS, JSON_METHODS,    XML_METHODS};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        if (find_in(tables[i], name, count) != NULL)
            return true;
    return count == 0 && property_of(name) != NULL;
}

Value *method_refuse(const Value *self, const char *name, size_t count, GError **error)
{
    g_autofree char *shown = excerpt(name);
    fail(error, PAWL_ERROR_PROCESS, "Cannot find method '%s' with %zu parameter%s in a value of type %s", shown, count,
         count == 1 ? "" : "s", value_type_name(value_is_null(self) ? VALUE_NULL : value_type(self)));
    return NULL;
}

static bool prepare_argument(Call *call, size_t index, char kind)
{
    if (kind == 'v')
        return true;
    g_autoptr(Value) argument = unbox(call->arguments[index]);
    if (kind == 's') {
        call->texts[index] = coerce_to_text(argument);
        return true;
    }
    if (kind == 'd' && value_is_null(argument))
        return call_fail(call, "the date is null") != NULL;
    if (kind == 'n' || value_type(argument) != VALUE_DATE)
        return coerce_to_whole(argument, &call->numbers[index], call->error);
    call->numbers[index] = value_as_whole(argument);
    return true;
}

Value *method_run(const Method *method, Value *self, const char *name, Value *const *arguments, size_t *work,
                  GError **error)
{
    Call call = {self, name, method->variant, strlen(method->parameters), arguments, .work = work, .error = error};
    bool is_ready = true;
    for (size_t i = 0; i < call.count && is_ready; i++)
        is_ready = prepare_argument(&call, i, method->parameters[i]);
    g_autoptr(Value) result = is_ready ? method->run(&call) : NULL;
    for (size_t i = 0; i < call.count; i++)
        text_unref(call.texts[i]);
    return result != NULL && check_result_size(value_size(result), error) ? g_steal_pointer(&result) : NULL;
}

static Value *now_as_date(const Call *call)
{
    return call->variant ? value_date_time(call->numbers[0]) : value_whole(VALUE_DATE, call->numbers[0]);
}

static Value *nobody(G_GNUC_UNUSED const Call *call)
{
    return value_null();
}

/* The variant is VALUE_JSON, VALUE_XML, or VALUE_NULL for whichever the text is. */
static Value *make_node(const Call *call)
{
    Value *input = call->arguments[0];
    ValueType type = value_type(input);
    ValueType wanted = call->variant;
    if (value_is_null(input))
        return call_fail(call, "the input is null");
    if ((type == VALUE_JSON || type == VALUE_XML) && (wanted == VALUE_NULL || wanted == type))
        return value_ref(input);
    bool is_text = type == VALUE_STRING || type == VALUE_JSON || type == VALUE_XML ||
                   (type == VALUE_OBJECT && !g_str_equal(value_detail(input, DETAIL_FORMAT), JSON_FORMAT));
    g_autoptr(GString) json = g_string_new(NULL);
    if (!is_text)
        value_write_json(json, input);
    g_autoptr(Text) text = is_text ? text_ref(value_content(input)) : text_new(json->str, json->len);
    bool is_xml = wanted == VALUE_NULL ? fragment_kind(fragment_trim(fragment_of(text))) == '<' : wanted == VALUE_XML;
    g_autoptr(GError) problem = NULL;
    Value *node = is_xml ? xml_value_parse(text, &problem) : value_parse_json(text, &problem);
    return node != NULL ? node : call_fail(call, "%s", problem->message);
}

static const Method FUNCTIONS[] = {
    {"now", "", now_as_date, .variant = false},
    {"dateTime", "", now_as_date, .variant = true},
    {"currentUser", "", .run = nobody},
    {"currentUserGroups", "", .run = nobody},
    {"S", "v", make_node, .variant = VALUE_NULL},
    {"JSON", "v", make_node, .variant = VALUE_JSON},
    {"XML", "v", make_node, .variant = VALUE_XML},
    {0},
};

bool function_check(const char *name, size_t count, GError **error)
{
    if (find_in(FUNCTIONS, name, count) != NULL)
        return true;
    return fail(error, PAWL_ERROR_PROCESS,
                "Could not resolve function '%s' with %zu parameter%s. There are now(), dateTime(), currentUser(), "
                "currentUserGroups(), S(x), JSON(x) and XML(x)",
                name, count, count == 1 ? "" : "s");
}

Value *function_call(const char *name, Value *const *arguments, size_t count, int64_t now, GError **error)
{
    if (!function_check(name, count, error))
        return NULL;
    const Method *function = find_in(FUNCTIONS, name, count);
    return function->run(&(Call){NULL, name, function->variant, count, arguments, .numbers = {now}, .error = error});
}

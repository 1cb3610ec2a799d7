#include "base/containers.h"
#include "bpmn/value/internal.h"
#include "bpmn/value/json.h"

/* Keeps the size of lists of shared lists from overflowing. */
#define BUILT_SIZE_MAX (SIZE_MAX / 4)

static Value null_value = {.is_static = true, .is_null = true};
static Value true_value = {.is_static = true, .type = VALUE_BOOLEAN, .whole = 1};
static Value false_value = {.is_static = true, .type = VALUE_BOOLEAN};

size_t value_detail_count(ValueType type)
{
    return type == VALUE_FILE ? 3 : type == VALUE_OBJECT ? 2 : 0;
}

static Value *value_new(ValueType type)
{
    size_t details = value_detail_count(type);
    Value *value = g_malloc(sizeof *value + details * sizeof(Text *));
    *value = (Value){.type = type};
    g_atomic_ref_count_init(&value->references);
    for (size_t i = 0; i < details; i++)
        value->details[i] = NULL;
    return value;
}

Value *value_ref(Value *value)
{
    if (value != NULL && !value->is_static)
        g_atomic_ref_count_inc(&value->references);
    return value;
}

Fragment value_json_source(const Value *value)
{
    bool is_json =
        value->type == VALUE_JSON || (value->type == VALUE_OBJECT && value->shape == SHAPE_USUAL && !value->details[1]);
    return is_json ? fragment_trim(fragment_of(value->content)) : (Fragment){0};
}

static bool is_list(const Value *value)
{
    return value->shape == SHAPE_LIST || fragment_kind(value_json_source(value)) == '[';
}

static bool is_map(const Value *value)
{
    return value->shape == SHAPE_MAP || fragment_kind(value_json_source(value)) == '{';
}

Fragment value_boxed_json(const Value *value)
{
    return value->type == VALUE_OBJECT && !is_list(value) && !is_map(value) ? value_json_source(value) : (Fragment){0};
}

static void parts_unref(const Value *value, void *parts)
{
    if (is_list(value))
        g_ptr_array_unref(parts);
    else
        g_array_unref(parts);
}

void value_unref(Value *value)
{
    if (value == NULL || value->is_static || !g_atomic_ref_count_dec(&value->references))
        return;
    if (value->parts != NULL)
        parts_unref(value, value->parts);
    text_unref(value->content);
    for (size_t i = 0; i < value_detail_count(value->type); i++)
        text_unref(value->details[i]);
    g_free(value);
}

Value *value_null(void)
{
    return &null_value;
}

Value *value_null_of(ValueType type)
{
    return type == VALUE_NULL ? value_null() : value_document(type, NULL);
}

Value *value_boolean(bool truth)
{
    return truth ? &true_value : &false_value;
}

Value *value_whole(ValueType type, int64_t number)
{
    Value *value = value_new(type);
    value->whole = number;
    return value;
}

Value *value_date_time(int64_t time)
{
    Value *value = value_whole(VALUE_DATE, time);
    value->shape = SHAPE_DATE_TIME;
    return value;
}

Value *value_double(double number)
{
    Value *value = value_new(VALUE_DOUBLE);
    value->real = number;
    return value;
}

Value *value_string(const char *string)
{
    g_autoptr(Text) text = text_from(string);
    return value_text(text);
}

Value *value_text(Text *text)
{
    return text == NULL ? value_null() : value_document(VALUE_STRING, text);
}

Value *value_document(ValueType type, Text *content)
{
    Value *value = value_new(type);
    value->is_null = content == NULL;
    value->content = text_ref(content);
    return value;
}

Value *value_file(Text *content, Text *name, Text *mime_type, Text *encoding)
{
    Value *value = value_document(VALUE_FILE, content);
    value->details[0] = text_ref(name);
    value->details[1] = text_ref(mime_type);
    value->details[2] = text_ref(encoding);
    return value;
}

Value *value_object(Text *content, Text *type_name, Text *format)
{
    Value *value = value_document(VALUE_OBJECT, content);
    value->details[0] = text_ref(type_name);
    value->details[1] = text_is(format, JSON_FORMAT) ? NULL : text_ref(format);
    return value;
}

static void count_part(Value *built, const Value *part, size_t name_size)
{
    built->depth = MAX(built->depth, part->depth + 1);
    built->built_size = MIN(built->built_size + name_size + value_size(part), BUILT_SIZE_MAX);
}

static Value *bound_depth(Value *built)
{
    if (built->depth <= BUILT_DEPTH_MAX)
        return built;
    Value *document = value_object(value_content(built), NULL, NULL);
    value_unref(built);
    return document;
}

static Value *built_new(Shape shape, void *parts)
{
    Value *value = value_new(VALUE_OBJECT);
    value->shape = shape;
    value->parts = parts;
    value->depth = 1;
    return value;
}

Value *value_list(GPtrArray *items)
{
    Value *list = built_new(SHAPE_LIST, items);
    for (guint i = 0; i < items->len; i++)
        count_part(list, items->pdata[i], 0);
    return bound_depth(list);
}

Value *value_map(GArray *members)
{
    Value *map = built_new(SHAPE_MAP, members);
    for (guint i = 0; i < members->len; i++) {
        const NamedValue *member = &g_array_index(members, NamedValue, i);
        count_part(map, member->value, member->name->size);
    }
    return bound_depth(map);
}

GPtrArray *value_array_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)value_unref);
}

Value *value_with_transience(Value *value, bool transient)
{
    if (value->is_transient == transient)
        return value_ref(value);
    Value *copy = value_new(value->type);
    copy->is_transient = transient;
    copy->is_null = value->is_null;
    copy->depth = value->depth;
    copy->shape = value->shape;
    copy->whole = value->whole;
    if (value->shape == SHAPE_LIST)
        copy->parts = g_ptr_array_ref(value->parts);
    else if (value->shape == SHAPE_MAP)
        copy->parts = g_array_ref(value->parts);
    else
        copy->content = text_ref(value->content);
    for (size_t i = 0; i < value_detail_count(value->type); i++)
        copy->details[i] = text_ref(value->details[i]);
    return copy;
}

ValueType value_type(const Value *value)
{
    return value->type;
}

const char *value_type_name(ValueType type)
{
    static const char *const names[] = {"Null", "Boolean", "Short", "Integer", "Long", "Double", "String",
                                        "Date", "Bytes",   "File",  "Json",    "Xml",  "Object"};
    return names[type];
}

bool value_is_null(const Value *value)
{
    return value->is_null;
}

bool value_is_transient(const Value *value)
{
    return value->is_transient;
}

bool value_is_number(const Value *value)
{
    return !value->is_null && value->type >= VALUE_SHORT && value->type <= VALUE_DOUBLE;
}

bool value_is_whole(const Value *value)
{
    return value_is_number(value) && value->type != VALUE_DOUBLE;
}

bool value_is_date_time(const Value *value)
{
    return value->shape == SHAPE_DATE_TIME;
}

size_t value_size(const Value *value)
{
    return 8 + (value->depth > 0 ? value->built_size : text_size(value->content));
}

static const char *implied_type_name(const Value *object)
{
    if (object->is_null)
        return NULL;
    return is_list(object)  ? "java.util.ArrayList"
           : is_map(object) ? "java.util.LinkedHashMap"
                            : "java.math.BigInteger";
}

const char *value_detail(const Value *value, ValueDetail detail)
{
    if (detail < DETAIL_TYPE_NAME)
        return value->type == VALUE_FILE ? text_string(value->details[detail]) : NULL;
    if (value->type != VALUE_OBJECT)
        return NULL;
    const Text *given = value->details[detail - DETAIL_TYPE_NAME];
    return given != NULL ? given->data : detail == DETAIL_FORMAT ? JSON_FORMAT : implied_type_name(value);
}

bool value_as_boolean(const Value *value)
{
    return value->whole != 0;
}

int64_t value_as_whole(const Value *value)
{
    return value->whole;
}

double value_as_double(const Value *value)
{
    return value->type == VALUE_DOUBLE ? value->real : (double)value->whole;
}

Text *value_content(const Value *value)
{
    Text **place = &((Value *)value)->content;
    if (value->depth > 0 && g_atomic_pointer_get(place) == NULL) {
        g_autoptr(GString) json = g_string_new(NULL);
        value_write_json(json, value);
        Text *content = text_new(json->str, json->len);
        if (!g_atomic_pointer_compare_and_exchange(place, NULL, content))
            text_unref(content);
    }
    return g_atomic_pointer_get(place);
}

static void *read_parts(const Value *value)
{
    GPtrArray *items = is_list(value) ? value_array_new() : NULL;
    GArray *members = items == NULL ? variables_new() : NULL;
    for (FragmentWalk walk = fragment_walk(value_json_source(value)); fragment_next(&walk);) {
        Value *part = value_from_json(walk.value, value->type);
        g_autoptr(Text) name = json_text_decode(walk.name);
        if (items != NULL)
            g_ptr_array_add(items, part);
        else
            variables_add(members, name, part);
    }
    return items != NULL ? (void *)items : members;
}

static void *parts_of(const Value *value)
{
    void **place = &((Value *)value)->parts;
    if (g_atomic_pointer_get(place) == NULL) {
        void *parts = read_parts(value);
        if (!g_atomic_pointer_compare_and_exchange(place, NULL, parts))
            parts_unref(value, parts);
    }
    return g_atomic_pointer_get(place);
}

const GPtrArray *value_items(const Value *value)
{
    return is_list(value) ? parts_of(value) : NULL;
}

const GArray *value_members(const Value *value)
{
    return is_map(value) ? parts_of(value) : NULL;
}

static void named_value_clear(void *element)
{
    NamedValue *named = element;
    text_unref(named->name);
    value_unref(named->value);
}

GArray *variables_new(void)
{
    GArray *variables = g_array_new(FALSE, FALSE, sizeof(NamedValue));
    g_array_set_clear_func(variables, named_value_clear);
    return variables;
}

void variables_add(GArray *variables, Text *name, Value *value)
{
    g_array_append_vals(variables, &(NamedValue){text_ref(name), value}, 1);
}

void variables_append(GArray *variables, const GArray *more)
{
    for (guint i = 0; i < array_size(more); i++) {
        const NamedValue *variable = &g_array_index(more, NamedValue, i);
        variables_add(variables, variable->name, value_ref(variable->value));
    }
}

size_t variables_size(const GArray *variables)
{
    size_t bytes = 0;
    for (guint i = 0; i < array_size(variables); i++) {
        const Value *value = g_array_index(variables, NamedValue, i).value;
        bytes += value == NULL ? 0 : value_size(value);
    }
    return bytes;
}

Value *variables_find(const GArray *variables, const char *name)
{
    for (guint i = array_size(variables); i-- > 0;)
        if (text_is(g_array_index(variables, NamedValue, i).name, name))
            return g_array_index(variables, NamedValue, i).value;
    return NULL;
}

#include "bpmn/form/form.h"

#include "base/error.h"
#include "bpmn/form/date_pattern.h"
#include "bpmn/value/forms.h"
#include "bpmn/value/json.h"

#include <string.h>

#define USUAL_DATE_PATTERN "dd/MM/yyyy"
#define QUOTED_CHARACTERS 80

const char *form_date_pattern(const FormField *field)
{
    if (!text_is(field->type, "date"))
        return NULL;
    return field->date_pattern != NULL ? field->date_pattern->data : USUAL_DATE_PATTERN;
}

static ValueType type_of(const FormField *field)
{
    return text_is(field->type, "long")      ? VALUE_LONG
           : text_is(field->type, "boolean") ? VALUE_BOOLEAN
           : text_is(field->type, "date")    ? VALUE_DATE
                                             : VALUE_STRING;
}

static Value *refuse_value(const FormField *field, const Text *text, const char *why, GError **error)
{
    g_autofree char *valid = g_utf8_make_valid(text->data, (gssize)MIN(text->size, 4 * QUOTED_CHARACTERS));
    g_autofree char *start = g_utf8_substring(valid, 0, MIN(g_utf8_strlen(valid, -1), QUOTED_CHARACTERS));
    fail(error, PAWL_ERROR_PROCESS, "Value '%s' %s, for form field '%s'", start, why, field->id->data);
    return NULL;
}

static Value *to_choice(const FormField *field, Text *text, GError **error)
{
    for (guint i = 0; i < count_of(field->choices); i++)
        if (text_equal(((const Property *)field->choices->pdata[i])->name, text))
            return value_text(text);
    refuse_value(field, text, "is not among the choices", error);
    g_prefix_error(error, "Invalid value for enum form property: ");
    return NULL;
}

static Value *to_date(const FormField *field, const Text *text, GError **error)
{
    g_autofree char *trimmed = g_strstrip(g_strdup(text->data));
    int64_t time;
    if (*trimmed == '\0')
        return value_null_of(VALUE_DATE);
    if (date_pattern_read(form_date_pattern(field), trimmed, &time) || date_parse(trimmed, &time))
        return value_whole(VALUE_DATE, time);
    g_autofree char *why = g_strdup_printf("is no date using date format '%s'", form_date_pattern(field));
    return refuse_value(field, text, why, error);
}

static Value *convert_lasting(const FormField *field, Value *value, GError **error)
{
    ValueType type = type_of(field);
    bool is_choice = text_is(field->type, "enum");
    if (value_is_null(value))
        return value_null_of(type);
    if (value_type(value) == type && !is_choice)
        return value_ref(value);
    g_autoptr(Text) text = value_to_text(value);
    bool is_string = value_type(value) == VALUE_STRING;
    int64_t number;
    switch (type) {
    case VALUE_LONG:
        if (is_string && text->size == 0)
            return value_null_of(type);
        return (is_string || value_is_number(value)) && parse_whole(fragment_of(text), &number)
                   ? value_whole(type, number)
                   : refuse_value(field, text, "is not of type Long", error);
    case VALUE_BOOLEAN:
        return is_string ? value_boolean(g_ascii_strcasecmp(text->data, "true") == 0)
                         : refuse_value(field, text, "is not of type Boolean", error);
    case VALUE_DATE:
        return is_string ? to_date(field, text, error)
                         : refuse_value(field, text, "cannot be transformed into a Date", error);
    default:
        return !is_choice  ? value_text(text)
               : is_string ? to_choice(field, text, error)
                           : refuse_value(field, text, "is not of type String", error);
    }
}

static Value *convert(const FormField *field, Value *value, GError **error)
{
    g_autoptr(Value) converted = convert_lasting(field, value, error);
    return converted == NULL ? NULL : value_with_transience(converted, value_is_transient(value));
}

static Value *default_of(const FormField *field, Scope *scope, GError **error)
{
    g_autoptr(Value) value =
        field->default_value == NULL ? value_null() : formula_evaluate(field->default_value, scope, error);
    return value == NULL ? NULL : convert(field, value, error);
}

Value *form_field_value(const FormField *field, Scope *scope, GError **error)
{
    g_autoptr(Value) value = scope->find(scope, field->id->data);
    return value != NULL ? convert(field, value, error) : default_of(field, scope, error);
}

Value *form_field_shown(const FormField *field, Scope *scope, GError **error)
{
    g_autoptr(Value) value = form_field_value(field, scope, error);
    const char *pattern = form_date_pattern(field);
    if (value == NULL || pattern == NULL)
        return g_steal_pointer(&value);
    g_autoptr(Text) text = value_is_null(value) ? text_from("") : date_pattern_write(pattern, value_as_whole(value));
    return text != NULL ? value_text(text) : value_string(date_format(value_as_whole(value)).text);
}

/* In UTF-16, as Java and browsers count. */
static double length_of(const Text *text)
{
    size_t length = 0;
    for (size_t i = 0; i < text->size; i++)
        length += ((guchar)text->data[i] & 0xC0U) == 0x80U ? 0 : (guchar)text->data[i] >= 0xF0U ? 2 : 1;
    return (double)length;
}

static bool is_within(const Property *bound, const Value *value)
{
    g_autoptr(Value) limit = NULL;
    int64_t whole;
    if (parse_whole(fragment_of(bound->config), &whole))
        limit = value_whole(VALUE_LONG, whole);
    else
        limit = value_double(g_ascii_strtod(bound->config->data, NULL));
    int order;
    /* Camunda's `max` leaves the limit itself out. */
    return value_is_number(value) && value_compare(value, limit, &order) && (order >= 0) == text_is(bound->name, "min");
}

/* `given` is NULL unless something has been submitted, and `value` is what the variable will be, or NULL. */
static bool holds(const Property *constraint, const Value *given, const Value *value)
{
    const Text *text = given != NULL && value_type(given) == VALUE_STRING ? value_content(given) : NULL;
    if (text_is(constraint->name, "required"))
        return given != NULL ? text == NULL || text->size > 0 : value != NULL && !value_is_null(value);
    if (given == NULL || text_is(constraint->name, "readonly"))
        return given == NULL;
    if (text_is(constraint->name, "min") || text_is(constraint->name, "max"))
        return value_is_null(value) || is_within(constraint, value_is_number(value) ? value : given);
    double limit = g_ascii_strtod(constraint->config->data, NULL);
    return text != NULL &&
           (text_is(constraint->name, "minlength") ? length_of(text) >= limit : length_of(text) <= limit);
}

static bool check_constraints(const FormField *field, const Value *given, const Value *value, GError **error)
{
    for (guint i = 0; i < count_of(field->constraints); i++) {
        const Property *constraint = field->constraints->pdata[i];
        const char *config = text_string(constraint->config);
        if (!holds(constraint, given, value))
            return fail(error, PAWL_ERROR_PROCESS,
                        "Invalid value submitted for form field '%s': validation of %s%s%s%s failed.", field->id->data,
                        constraint->name->data, config == NULL ? "" : "(", config == NULL ? "" : config,
                        config == NULL ? "" : ")");
    }
    return true;
}

/* `submitted` is NULL if the field has been left out. */
static bool submit_field(const FormField *field, Scope *scope, NamedValue *submitted, GArray *defaults, GError **error)
{
    bool is_set = submitted != NULL || field->default_value != NULL;
    g_autoptr(Value) value = submitted != NULL ? convert(field, submitted->value, error)
                             : is_set          ? default_of(field, scope, error)
                                               : NULL;
    if (is_set && value == NULL)
        return false;
    const Value *given = submitted == NULL || value_is_null(submitted->value) ? NULL : submitted->value;
    g_autoptr(Value) present = is_set ? NULL : scope->find(scope, field->id->data);
    if (!check_constraints(field, given, is_set ? value : present, error))
        return false;
    if (submitted != NULL) {
        value_unref(submitted->value);
        submitted->value = g_steal_pointer(&value);
    } else if (is_set) {
        variables_add(defaults, field->id, g_steal_pointer(&value));
    }
    return true;
}

Text *form_business_key(const Form *form, const GArray *variables)
{
    for (guint i = 0; i < count_of(form->fields); i++) {
        const FormField *field = form->fields->pdata[i];
        if (!field->is_business_key)
            continue;
        const Value *value = variables_find(variables, field->id->data);
        return value == NULL ? NULL : value_to_text(value);
    }
    return NULL;
}

bool form_submit(const Form *form, Scope *scope, GArray *variables, Text **business_key, GError **error)
{
    g_autoptr(GHashTable) submitted = text_table_new(NULL);
    for (guint i = 0; i < variables->len; i++) {
        NamedValue *variable = &g_array_index(variables, NamedValue, i);
        g_hash_table_insert(submitted, text_ref(variable->name), variable);
    }
    g_autoptr(GArray) defaults = variables_new();
    for (guint i = 0; i < count_of(form->fields); i++) {
        const FormField *field = form->fields->pdata[i];
        /* That one may have come as the request's own business key. */
        if (!field->is_business_key &&
            !submit_field(field, scope, g_hash_table_lookup(submitted, field->id), defaults, error))
            return false;
    }
    variables_append(variables, defaults);
    if (business_key != NULL && *business_key == NULL)
        *business_key = form_business_key(form, variables);
    return true;
}

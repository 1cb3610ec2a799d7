/* Converts inputs and outputs to their typeRef, as Camunda does. */
#include "base/error.h"
#include "base/zone.h"
#include "bpmn/dmn/logic.h"
#include "bpmn/feel/decimal.h"
#include "bpmn/formula/operators.h"

#include <math.h>
#include <string.h>

ValueType dmn_type_of(const char *type_ref)
{
    static const ValueType TYPES[] = {VALUE_STRING, VALUE_BOOLEAN, VALUE_INTEGER, VALUE_LONG, VALUE_DOUBLE, VALUE_DATE};
    for (size_t i = 0; type_ref != NULL && i < G_N_ELEMENTS(TYPES); i++)
        if (g_ascii_strcasecmp(type_ref, value_type_name(TYPES[i])) == 0)
            return TYPES[i];
    return VALUE_NULL;
}

static Value *whole_of(ValueType type, int64_t number)
{
    return type == VALUE_LONG || (number >= INT32_MIN && number <= INT32_MAX) ? value_whole(type, number) : NULL;
}

static Value *from_number(const Value *value, ValueType type)
{
    double real = value_as_double(value);
    if (type == VALUE_DOUBLE)
        return value_double(real);
    if (type != VALUE_INTEGER && type != VALUE_LONG)
        return NULL;
    if (value_type(value) != VALUE_DOUBLE)
        return whole_of(type, value_as_whole(value));
    return real == floor(real) && real >= -0x1p63 && real < 0x1p63 ? whole_of(type, (int64_t)real) : NULL;
}

/* It is in the server's zone, whatever follows the seconds. */
static Value *date_from(const char *text)
{
    g_autofree char *start = g_strndup(text, WALL_TIME_BYTES);
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    bool has_form = g_pattern_match_simple("*-*-*T*:*:??", start);
    g_autoptr(GDateTime) wall = has_form ? g_date_time_new_from_iso8601(start, utc) : NULL;
    if (wall == NULL)
        return NULL;
    return value_whole(VALUE_DATE, zone_instant(zone_local(), g_date_time_to_unix(wall) * 1000, INT64_MIN));
}

static Value *from_string(const char *text, ValueType type)
{
    if (type == VALUE_DATE)
        return date_from(text);
    if (type == VALUE_BOOLEAN) {
        bool truth = g_ascii_strcasecmp(text, "true") == 0;
        return truth || g_ascii_strcasecmp(text, "false") == 0 ? value_boolean(truth) : NULL;
    }
    if (type == VALUE_DOUBLE) {
        g_autofree char *trimmed = g_strstrip(g_strdup(text));
        Decimal number;
        bool is_number = decimal_parse(trimmed, strlen(trimmed), &number) && isfinite(decimal_to_double(number));
        return is_number ? value_double(decimal_to_double(number)) : NULL;
    }
    gint64 whole = 0;
    return g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, &whole, NULL) ? whole_of(type, whole) : NULL;
}

/* NULL if it does not fit. It makes a string or a date anew, so that FEEL takes it for just that. */
static Value *convert(Value *value, ValueType type)
{
    if (type == VALUE_STRING) {
        g_autoptr(Text) text = value_to_text(value);
        return value_text(text);
    }
    if (value_is_number(value))
        return from_number(value, type);
    if (value_type(value) == VALUE_STRING)
        return from_string(value_content(value)->data, type);
    if (value_type(value) != type)
        return NULL;
    return type == VALUE_DATE ? value_whole(type, value_as_whole(value)) : value_boolean(value_as_boolean(value));
}

Value *dmn_convert(Value *value, ValueType type, GError **error)
{
    if (value_is_null(value))
        return value_null();
    Value *converted = type == VALUE_NULL ? value_with_transience(value, false) : convert(value, type);
    if (converted == NULL) {
        g_autoptr(Text) text = value_to_text(value);
        g_autofree char *shown = excerpt(text->data);
        g_autofree char *name = g_ascii_strdown(value_type_name(type), -1);
        fail(error, PAWL_ERROR_PROCESS, "DMN-01005 Invalid value '%s' for clause with type '%s'.", shown, name);
    }
    return converted;
}

#include "bpmn/formula/operators.h"

#include "base/containers.h"
#include "base/error.h"
#include "bpmn/value/forms.h"
#include "bpmn/value/json.h"

#include <math.h>

#define EXCERPT_BYTES 500

char *excerpt(const char *text)
{
    size_t size = strnlen(text, EXCERPT_BYTES);
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)size);
    return g_strconcat(valid, text[size] == '\0' ? "" : "...", NULL);
}

static bool is(const Value *value, ValueType type)
{
    return value_type(value) == type && !value_is_null(value);
}

static bool is_blank(const Value *value)
{
    return value_is_null(value) || (is(value, VALUE_STRING) && value_content(value)->size == 0);
}

static bool refuse(const Value *value, ValueType wanted, GError **error)
{
    if (!is(value, VALUE_STRING))
        return fail(error, PAWL_ERROR_PROCESS, "Cannot coerce from %s to %s", value_type_name(value_type(value)),
                    value_type_name(wanted));
    g_autofree char *shown = excerpt(value_content(value)->data);
    return fail(error, PAWL_ERROR_PROCESS, "Cannot coerce '%s' to %s", shown, value_type_name(wanted));
}

bool coerce_to_boolean(const Value *value, bool *truth, GError **error)
{
    if (is(value, VALUE_STRING))
        *truth = g_ascii_strcasecmp(value_content(value)->data, "true") == 0;
    else
        *truth = is(value, VALUE_BOOLEAN) && value_as_boolean(value);
    return value_is_null(value) || is(value, VALUE_STRING) || is(value, VALUE_BOOLEAN) ||
           refuse(value, VALUE_BOOLEAN, error);
}

/* As Java casts. */
static int64_t truncate_double(double real)
{
    return isnan(real) ? 0 : real >= 0x1p63 ? INT64_MAX : real <= -0x1p63 ? INT64_MIN : (int64_t)real;
}

bool coerce_to_whole(const Value *value, int64_t *number, GError **error)
{
    *number = 0;
    if (value_is_number(value))
        *number = is(value, VALUE_DOUBLE) ? truncate_double(value_as_double(value)) : value_as_whole(value);
    return value_is_number(value) || is_blank(value) ||
           (is(value, VALUE_STRING) && parse_whole(fragment_of(value_content(value)), number)) ||
           refuse(value, VALUE_LONG, error);
}

static bool coerce_to_double(const Value *value, double *number, GError **error)
{
    *number = value_is_number(value) ? value_as_double(value) : 0;
    return value_is_number(value) || is_blank(value) ||
           (is(value, VALUE_STRING) && parse_double(value_content(value)->data, number)) ||
           refuse(value, VALUE_DOUBLE, error);
}

Text *coerce_to_text(const Value *value)
{
    return value_is_null(value) ? text_from("") : value_to_text(value);
}

Value *unbox(Value *value)
{
    Fragment json = value_boxed_json(value);
    if (json.size == 0)
        return value_ref(value);
    g_autoptr(Value) inner = value_from_plain(json);
    bool is_huge = value_type(inner) == VALUE_OBJECT;
    return is_huge ? value_double(g_ascii_strtod(value_content(inner)->data, NULL)) : g_steal_pointer(&inner);
}

static bool is_fractional(const Value *value)
{
    return is(value, VALUE_DOUBLE) || (is(value, VALUE_STRING) && strpbrk(value_content(value)->data, ".eE") != NULL);
}

static Value *calculate_doubles(Operation operation, const Value *left, const Value *right, GError **error)
{
    double a;
    double b;
    if (!coerce_to_double(left, &a, error) || !coerce_to_double(right, &b, error))
        return NULL;
    return value_double(operation == OPERATION_ADD        ? a + b
                        : operation == OPERATION_SUBTRACT ? a - b
                        : operation == OPERATION_MULTIPLY ? a * b
                        : operation == OPERATION_DIVIDE   ? a / b
                                                          : fmod(a, b));
}

/* They wrap around, as Java's do. */
static Value *calculate_wholes(Operation operation, const Value *left, const Value *right, GError **error)
{
    int64_t a;
    int64_t b;
    if (!coerce_to_whole(left, &a, error) || !coerce_to_whole(right, &b, error))
        return NULL;
    if (operation == OPERATION_REMAINDER && b == 0) {
        fail(error, PAWL_ERROR_PROCESS, "/ by zero");
        return NULL;
    }
    uint64_t result = operation == OPERATION_ADD        ? (uint64_t)a + (uint64_t)b
                      : operation == OPERATION_SUBTRACT ? (uint64_t)a - (uint64_t)b
                      : operation == OPERATION_MULTIPLY ? (uint64_t)a * (uint64_t)b
                                                        : (uint64_t)(b < -1 || b > 0 ? a % b : 0);
    return value_whole(VALUE_LONG, (int64_t)result);
}

static Value *calculate(Operation operation, const Value *left, const Value *right, GError **error)
{
    if (value_is_null(left) && value_is_null(right))
        return value_whole(VALUE_LONG, 0);
    if (operation == OPERATION_DIVIDE || is_fractional(left) || is_fractional(right))
        return calculate_doubles(operation, left, right, error);
    return calculate_wholes(operation, left, right, error);
}

static bool compare_numbers(const Value *left, const Value *right, int *order, GError **error)
{
    if (is(left, VALUE_DOUBLE) || is(right, VALUE_DOUBLE)) {
        double a;
        double b;
        if (!coerce_to_double(left, &a, error) || !coerce_to_double(right, &b, error))
            return false;
        /* As in Double.compare, NaN equals itself and is the greatest. */
        *order = isnan(a) || isnan(b) ? COMPARE(isnan(a) != 0, isnan(b) != 0) : COMPARE(a, b);
        return true;
    }
    int64_t a;
    int64_t b;
    if (!coerce_to_whole(left, &a, error) || !coerce_to_whole(right, &b, error))
        return false;
    *order = COMPARE(a, b);
    return true;
}

/* Neither is null. If `only_equality`, any `order` but 0 just means that they differ. */
static bool compare(const Value *left, const Value *right, bool only_equality, int *order, GError **error)
{
    if (value_is_number(left) || value_is_number(right))
        return compare_numbers(left, right, order, error);
    if (only_equality && (is(left, VALUE_BOOLEAN) || is(right, VALUE_BOOLEAN))) {
        bool a;
        bool b;
        if (!coerce_to_boolean(left, &a, error) || !coerce_to_boolean(right, &b, error))
            return false;
        *order = a != b;
        return true;
    }
    if (value_compare(left, right, order))
        return true;
    if (is(left, VALUE_STRING) || is(right, VALUE_STRING)) {
        g_autoptr(Text) a = value_to_text(left);
        g_autoptr(Text) b = value_to_text(right);
        *order = text_compare(a, b);
        return true;
    }
    *order = !only_equality || !value_equal(left, right);
    return only_equality || fail(error, PAWL_ERROR_PROCESS, "Cannot compare %s and %s",
                                 value_type_name(value_type(left)), value_type_name(value_type(right)));
}

static Value *relate(Operation operation, const Value *left, const Value *right, GError **error)
{
    int order = 0;
    if (value_is_null(left) != value_is_null(right))
        return value_boolean(operation == OPERATION_UNEQUAL);
    if (!value_is_null(left) && !compare(left, right, operation <= OPERATION_UNEQUAL, &order, error))
        return NULL;
    return value_boolean(operation == OPERATION_EQUAL     ? order == 0
                         : operation == OPERATION_UNEQUAL ? order != 0
                         : operation == OPERATION_LESS    ? order < 0
                         : operation == OPERATION_GREATER ? order > 0
                         : operation == OPERATION_AT_MOST ? order <= 0
                                                          : order >= 0);
}

Value *operate_on_two(Operation operation, Value *left, Value *right, GError **error)
{
    g_autoptr(Value) a = unbox(left);
    g_autoptr(Value) b = unbox(right);
    return operation < OPERATION_EQUAL ? calculate(operation, a, b, error) : relate(operation, a, b, error);
}

static Value *negate(const Value *value, GError **error)
{
    double real;
    int64_t whole;
    if (is_fractional(value))
        return coerce_to_double(value, &real, error) ? value_double(-real) : NULL;
    if (!coerce_to_whole(value, &whole, error))
        return NULL;
    bool keeps_type = value_is_number(value) && whole != INT16_MIN && whole != INT32_MIN;
    return value_whole(keeps_type ? value_type(value) : VALUE_LONG, (int64_t) - (uint64_t)whole);
}

static bool is_empty(const Value *value)
{
    if (!is(value, VALUE_OBJECT))
        return is_blank(value);
    if (value_items(value) != NULL)
        return value_items(value)->len == 0;
    return value_members(value) != NULL && value_members(value)->len == 0;
}

Value *operate_on_one(Operation operation, Value *operand, GError **error)
{
    g_autoptr(Value) value = unbox(operand);
    bool truth;
    if (operation == OPERATION_NOT)
        return coerce_to_boolean(value, &truth, error) ? value_boolean(!truth) : NULL;
    return operation == OPERATION_NEGATE ? negate(value, error) : value_boolean(is_empty(value));
}

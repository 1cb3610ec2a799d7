/* COLLECT with SUM, MIN, MAX or COUNT. The result has the widest type among the values. */
#include "base/error.h"
#include "bpmn/dmn/evaluation.h"
#include "bpmn/feel/decimal.h"
#include "bpmn/formula/operators.h"

#include <math.h>

typedef struct {
    ValueType type;
    Decimal number;
} Amount;

/* A string counts as the number in it, unless the output is declared to be a string. */
static bool read_amount(const DmnLogic *logic, const NamedValue *entry, Amount *amount)
{
    if (value_is_null(entry->value))
        return false;
    g_autoptr(Value) value = value_ref(entry->value);
    if (value_type(value) == VALUE_STRING && dmn_type_of_output(logic, entry->name) == VALUE_NULL) {
        value_unref(value);
        value = dmn_convert(entry->value, VALUE_LONG, NULL);
        if (value == NULL)
            value = dmn_convert(entry->value, VALUE_DOUBLE, NULL);
    }
    if (value == NULL || !value_is_number(value))
        return false;
    amount->type = value_type(value) == VALUE_SHORT ? VALUE_LONG : value_type(value);
    if (amount->type == VALUE_DOUBLE)
        return decimal_from_double(value_as_double(value), &amount->number);
    amount->number = decimal_whole(value_as_whole(value));
    return true;
}

static Amount combine(HitPolicy policy, Amount a, Amount b)
{
    Amount result = {MAX(a.type, b.type), a.number};
    if (policy == HIT_SUM)
        result.number = decimal_add(a.number, b.number);
    else if ((decimal_compare(b.number, a.number) < 0) == (policy == HIT_MIN))
        result.number = b.number;
    return result;
}

/* NULL if it is too large. */
static Value *value_of(Amount amount)
{
    int64_t whole = 0;
    if (amount.type != VALUE_DOUBLE && decimal_to_whole(amount.number, &whole))
        return value_whole(whole < INT32_MIN || whole > INT32_MAX ? VALUE_LONG : amount.type, whole);
    double real = decimal_to_double(amount.number);
    return isfinite(real) ? value_double(real) : NULL;
}

static bool refuse_value(const Value *value, GError **error)
{
    g_autoptr(Text) text = value_to_text(value);
    g_autofree char *shown = excerpt(text != NULL ? text->data : "null");
    return fail(error, PAWL_ERROR_PROCESS, "DMN-03004 Unable to convert value '%s' to a number that can be aggregated.",
                shown);
}

/* The result is named after the first output that has a value. */
static bool gather(const DmnLogic *logic, const GPtrArray *rows, Text **name, Amount *total, GError **error)
{
    for (guint i = 0; i < rows->len; i++) {
        const GArray *row = rows->pdata[i];
        if (row->len > 1)
            return fail(
                error, PAWL_ERROR_PROCESS,
                "DMN-03003 Unable to execute aggregation on a rule with %u output entries. Only one is allowed.",
                row->len);
        if (row->len == 0)
            continue;
        const NamedValue *entry = &g_array_index(row, NamedValue, 0);
        Amount amount = {VALUE_INTEGER, decimal_whole(1)};
        if (logic->policy != HIT_COUNT && !read_amount(logic, entry, &amount))
            return refuse_value(entry->value, error);
        *total = *name == NULL ? amount : combine(logic->policy == HIT_COUNT ? HIT_SUM : logic->policy, *total, amount);
        *name = *name == NULL ? entry->name : *name;
    }
    return true;
}

GPtrArray *dmn_aggregate(const DmnLogic *logic, const GPtrArray *rows, GError **error)
{
    Text *name = NULL;
    Amount total = {VALUE_INTEGER, decimal_whole(0)};
    if (!gather(logic, rows, &name, &total, error))
        return NULL;
    if (name == NULL && logic->policy != HIT_COUNT)
        return dmn_rows_new();
    Value *value = value_of(total);
    if (value == NULL) {
        fail(error, PAWL_ERROR_PROCESS, "The sum is too large for a Double.");
        return NULL;
    }
    g_autoptr(Text) no_name = text_from("");
    GArray *row = variables_new();
    variables_add(row, name != NULL ? name : no_name, value);
    GPtrArray *result = dmn_rows_new();
    g_ptr_array_add(result, row);
    return result;
}

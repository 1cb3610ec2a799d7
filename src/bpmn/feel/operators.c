#include "bpmn/feel/operators.h"

#include "bpmn/feel/temporal.h"

#include <math.h>

#define MULTIPLICATION_STEPS 4
#define DIVISION_STEPS 16

Datum feel_negate(Datum datum)
{
    if (datum.kind == DATUM_NUMBER)
        return datum_number(decimal_negate(datum.number));
    return temporal_is_duration(datum) ? temporal_duration(datum.kind, decimal_whole(-datum.span)) : NO_DATUM;
}

static Datum add(FeelRun *run, Datum a, Datum b)
{
    if (a.kind == DATUM_NUMBER && b.kind == DATUM_NUMBER)
        return datum_number(decimal_add(a.number, b.number));
    if (a.kind == DATUM_STRING && b.kind == DATUM_STRING) {
        GString *out = g_string_new(NULL);
        feel_append(run, out, a.text->data, a.text->size);
        feel_append(run, out, b.text->data, b.text->size);
        return datum_built(run, out);
    }
    if (temporal_is_duration(a) && a.kind == b.kind)
        return temporal_duration(a.kind, decimal_whole(a.span + b.span));
    if (temporal_is_moment(a) && temporal_is_duration(b))
        return temporal_add(a, b);
    return temporal_is_duration(a) && temporal_is_moment(b) ? temporal_add(b, a) : NO_DATUM;
}

static Datum subtract(FeelRun *run, Datum a, Datum b)
{
    if (temporal_is_moment(a) && a.kind == b.kind && a.moment.zoned == b.moment.zoned)
        return temporal_duration(DATUM_DAYS, decimal_whole(temporal_instant(a.moment) - temporal_instant(b.moment)));
    return add(run, a, feel_negate(b));
}

static Datum multiply(FeelRun *run, Datum a, Datum b)
{
    if (a.kind == DATUM_NUMBER && temporal_is_duration(b))
        return multiply(run, b, a);
    if (b.kind != DATUM_NUMBER || !feel_spend(run, MULTIPLICATION_STEPS))
        return NO_DATUM;
    if (temporal_is_duration(a))
        return temporal_duration(a.kind, decimal_multiply(decimal_whole(a.span), b.number));
    return a.kind == DATUM_NUMBER ? datum_number(decimal_multiply(a.number, b.number)) : NO_DATUM;
}

static Datum divide(FeelRun *run, Datum a, Datum b)
{
    if (temporal_is_duration(a) && a.kind == b.kind)
        return divide(run, datum_whole(a.span), datum_whole(b.span));
    if (b.kind != DATUM_NUMBER || b.number.digits == 0 || !feel_spend(run, DIVISION_STEPS))
        return NO_DATUM;
    if (temporal_is_duration(a))
        return temporal_duration(a.kind, decimal_divide(decimal_whole(a.span), b.number));
    return a.kind == DATUM_NUMBER ? datum_number(decimal_divide(a.number, b.number)) : NO_DATUM;
}

static Datum power(FeelRun *run, Datum base, Datum exponent)
{
    int64_t whole = 0;
    if (base.kind != DATUM_NUMBER || exponent.kind != DATUM_NUMBER)
        return NO_DATUM;
    if (!decimal_to_whole(exponent.number, &whole) || whole == INT64_MIN) {
        feel_spend(run, 4 * DIVISION_STEPS);
        return datum_real(pow(decimal_to_double(base.number), decimal_to_double(exponent.number)));
    }
    Datum result = datum_whole(1);
    for (int64_t rest = ABS(whole); rest > 0; rest /= 2) {
        if (rest % 2 != 0)
            result = multiply(run, result, base);
        base = multiply(run, base, base);
    }
    return whole < 0 ? divide(run, datum_whole(1), result) : result;
}

Datum feel_operate(FeelRun *run, FeelOperator operation, Datum a, Datum b)
{
    int order = 0;
    switch (operation) {
    case FEEL_ADD:
        return add(run, a, b);
    case FEEL_SUBTRACT:
        return subtract(run, a, b);
    case FEEL_MULTIPLY:
        return multiply(run, a, b);
    case FEEL_DIVIDE:
        return divide(run, a, b);
    case FEEL_POWER:
        return power(run, a, b);
    case FEEL_EQUAL:
        return datum_equal(run, a, b);
    case FEEL_UNEQUAL:
        return datum_not(datum_equal(run, a, b));
    default:
        if (!datum_compare(run, a, b, &order))
            return NO_DATUM;
        if (order == 0)
            return datum_boolean(operation == FEEL_AT_MOST || operation == FEEL_AT_LEAST);
        return datum_boolean((order < 0) == (operation == FEEL_LESS || operation == FEEL_AT_MOST));
    }
}

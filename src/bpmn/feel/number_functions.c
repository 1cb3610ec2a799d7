#include "bpmn/feel/functions.h"
#include "bpmn/feel/operators.h"

#include <math.h>
#include <string.h>

static Datum round_as(const FeelCall *call, Rounding rounding)
{
    int64_t scale = 0;
    if (call->count > 1 && (!datum_to_int(call->arguments[1], &scale) || ABS(scale) > DECIMAL_EXPONENT_MAX))
        return NO_DATUM;
    return datum_number(decimal_round(call->arguments[0].number, scale, rounding));
}

static Datum round_number(const FeelCall *call)
{
    return round_as(call, call->variant);
}

static Datum round_by_name(const FeelCall *call)
{
    static const char *const NAMES[] = {"UP", "DOWN", "CEILING", "FLOOR", "HALF_UP", "HALF_DOWN", "HALF_EVEN"};
    for (size_t i = 0; i < G_N_ELEMENTS(NAMES); i++)
        if (g_ascii_strcasecmp(call->arguments[2].text->data, NAMES[i]) == 0)
            return round_as(call, i);
    return NO_DATUM;
}

static Datum absolute(const FeelCall *call)
{
    Datum n = call->arguments[0];
    return (n.kind == DATUM_NUMBER ? n.number.digits < 0 : n.span < 0) ? feel_negate(n) : n;
}

/* It has the divisor's sign. */
static Datum remainder_of(FeelRun *run, Datum dividend, Datum divisor)
{
    Datum quotient = feel_operate(run, FEEL_DIVIDE, dividend, divisor);
    if (quotient.kind == DATUM_NULL)
        return quotient;
    Datum times = datum_number(decimal_round(quotient.number, 0, ROUND_FLOOR));
    return feel_operate(run, FEEL_SUBTRACT, dividend, feel_operate(run, FEEL_MULTIPLY, divisor, times));
}

static Datum modulo(const FeelCall *call)
{
    return remainder_of(call->run, call->arguments[0], call->arguments[1]);
}

static Datum has_parity(const FeelCall *call)
{
    return datum_equal(call->run, remainder_of(call->run, call->arguments[0], datum_whole(2)),
                       datum_whole(call->variant));
}

static Datum through_double(FeelRun *run, double (*function)(double), Datum n)
{
    return n.kind == DATUM_NUMBER && feel_spend(run, 40) ? datum_real(function(decimal_to_double(n.number))) : NO_DATUM;
}

static Datum square_root(const FeelCall *call)
{
    return through_double(call->run, sqrt, call->arguments[0]);
}

static Datum logarithm(const FeelCall *call)
{
    return through_double(call->run, log, call->arguments[0]);
}

static Datum exponential(const FeelCall *call)
{
    return through_double(call->run, exp, call->arguments[0]);
}

static Datum number_from(const FeelCall *call)
{
    const Text *from = call->arguments[0].text;
    const char *grouping =
        call->count > 1 && call->arguments[1].kind == DATUM_STRING ? call->arguments[1].text->data : "";
    const char *point =
        call->count > 2 && call->arguments[2].kind == DATUM_STRING ? call->arguments[2].text->data : ".";
    if (strlen(grouping) > 1 || strspn(grouping, " ,.") != strlen(grouping) || strlen(point) != 1 ||
        strspn(point, ",.") != 1 || (call->count > 2 && *grouping == *point))
        return NO_DATUM;
    g_autoptr(GString) plain = g_string_sized_new(from->size);
    for (size_t i = 0; i < from->size; i++)
        if (*grouping == '\0' || from->data[i] != *grouping)
            g_string_append_c(plain, from->data[i] == *point ? '.' : from->data[i]);
    Decimal number;
    return feel_spend(call->run, from->size / 4) && decimal_parse(plain->str, plain->len, &number)
               ? datum_number(number)
               : NO_DATUM;
}

/* Null unless it is a list of one or more numbers. */
static Datum fold(FeelRun *run, Datum list, FeelOperator operation)
{
    Datum result = NO_DATUM;
    for (guint i = 0; i < list.list.count && feel_spend(run, 1); i++) {
        if (datum_at(list, i).kind != DATUM_NUMBER)
            return NO_DATUM;
        result = i == 0 ? datum_at(list, i) : feel_operate(run, operation, result, datum_at(list, i));
    }
    return result;
}

static Datum total(const FeelCall *call)
{
    return fold(call->run, call->arguments[0], call->variant);
}

static Datum mean(const FeelCall *call)
{
    Datum list = call->arguments[0];
    return feel_operate(call->run, FEEL_DIVIDE, fold(call->run, list, FEEL_ADD), datum_whole(list.list.count));
}

static Datum standard_deviation(const FeelCall *call)
{
    FeelRun *run = call->run;
    Datum list = call->arguments[0];
    Datum middle = mean(call);
    Datum squares = datum_whole(0);
    for (guint i = 0; i < list.list.count && feel_spend(run, 2); i++) {
        Datum distance = feel_operate(run, FEEL_SUBTRACT, datum_at(list, i), middle);
        squares = feel_operate(run, FEEL_ADD, squares, feel_operate(run, FEEL_MULTIPLY, distance, distance));
    }
    if (middle.kind == DATUM_NULL)
        return middle;
    return through_double(run, sqrt, feel_operate(run, FEEL_DIVIDE, squares, datum_whole(list.list.count - 1)));
}

static int by_size(const void *a, const void *b)
{
    return decimal_compare(((const Datum *)a)->number, ((const Datum *)b)->number);
}

/* Null unless all are numbers. */
static Datum sorted_numbers(FeelRun *run, Datum from)
{
    Datum list = datum_list(run);
    for (guint i = 0; i < from.list.count; i++)
        if (datum_at(from, i).kind != DATUM_NUMBER || !feel_spend(run, g_bit_storage(from.list.count)) ||
            !datum_add(run, &list, datum_at(from, i)))
            return NO_DATUM;
    g_array_sort(list.list.array, by_size);
    return list;
}

static Datum median(const FeelCall *call)
{
    Datum list = sorted_numbers(call->run, call->arguments[0]);
    if (list.kind == DATUM_NULL || list.list.count == 0)
        return NO_DATUM;
    guint count = list.list.count;
    Datum pair = feel_operate(call->run, FEEL_ADD, datum_at(list, (count - 1) / 2), datum_at(list, count / 2));
    return feel_operate(call->run, FEEL_DIVIDE, pair, datum_whole(2));
}

static Datum mode(const FeelCall *call)
{
    Datum list = sorted_numbers(call->run, call->arguments[0]);
    if (list.kind == DATUM_NULL)
        return list;
    Datum modes = datum_list(call->run);
    guint longest = 0;
    guint length = 0;
    for (guint i = 0; i < list.list.count; i++) {
        bool repeats = i > 0 && decimal_compare(datum_at(list, i - 1).number, datum_at(list, i).number) == 0;
        length = repeats ? length + 1 : 1;
        if (length > longest) {
            longest = length;
            modes = datum_list(call->run);
        }
        if (length == longest)
            datum_add(call->run, &modes, datum_at(list, i));
    }
    return modes;
}

const FeelFunction FEEL_NUMBER_FUNCTIONS[] = {
    {"number", "from, grouping separator, decimal separator", "s|aa", number_from, 0},
    {"decimal", "n, scale", "nn", round_number, ROUND_HALF_EVEN},
    {"decimal", "n, scale, mode", "nns", round_by_name, 0},
    {"floor", "n, scale", "n|n", round_number, ROUND_FLOOR},
    {"ceiling", "n, scale", "n|n", round_number, ROUND_CEILING},
    {"round up", "n, scale", "n|n", round_number, ROUND_UP},
    {"round down", "n, scale", "n|n", round_number, ROUND_DOWN},
    {"round half up", "n, scale", "n|n", round_number, ROUND_HALF_UP},
    {"round half down", "n, scale", "n|n", round_number, ROUND_HALF_DOWN},
    {"abs", "number", "n", absolute, 0},
    {"abs", "n", "u", absolute, 0},
    {"modulo", "dividend, divisor", "nn", modulo, 0},
    {"odd", "number", "n", has_parity, 1},
    {"even", "number", "n", has_parity, 0},
    {"sqrt", "number", "n", square_root, 0},
    {"log", "number", "n", logarithm, 0},
    {"exp", "number", "n", exponential, 0},
    {"sum", "list", "L", total, FEEL_ADD},
    {"product", "list", "L", total, FEEL_MULTIPLY},
    {"mean", "list", "L", mean, 0},
    {"median", "list", "L", median, 0},
    {"stddev", "list", "L", standard_deviation, 0},
    {"mode", "list", "L", mode, 0},
    {0},
};

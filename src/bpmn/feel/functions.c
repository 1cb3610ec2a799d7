#include "bpmn/feel/functions.h"

#include <string.h>

#define CALL_STEPS 6

static Datum negate(const FeelCall *call)
{
    return datum_not(call->arguments[0]);
}

static Datum is_defined(const FeelCall *call)
{
    return datum_boolean(call->arguments[0].kind != DATUM_NULL);
}

static Datum get_or_else(const FeelCall *call)
{
    return call->arguments[call->arguments[0].kind == DATUM_NULL];
}

static Datum assert_that(const FeelCall *call)
{
    if (!datum_is(call->arguments[1], true))
        feel_fail(call->run, "Assertion failure: %s",
                  call->count > 2 ? call->arguments[2].text->data : "the condition is not fulfilled");
    return call->arguments[0];
}

static const FeelFunction GENERAL_FUNCTIONS[] = {
    {"not", "negand", "b", negate, 0},
    {"is defined", "value", "a", is_defined, 0},
    {"get or else", "value, default", "aa", get_or_else, 0},
    {"assert", "value, condition, cause", "aa|s", assert_that, 0},
    {0},
};

const FeelFunction *feel_function_find(const char *name)
{
    static const FeelFunction *const TABLES[] = {
        GENERAL_FUNCTIONS,     FEEL_TEMPORAL_FUNCTIONS, FEEL_STRING_FUNCTIONS,  FEEL_LIST_FUNCTIONS,
        FEEL_NUMBER_FUNCTIONS, FEEL_PATTERN_FUNCTIONS,  FEEL_CONTEXT_FUNCTIONS, FEEL_RANGE_FUNCTIONS,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(TABLES); i++)
        for (const FeelFunction *function = TABLES[i]; function->name != NULL; function++)
            if (g_str_equal(function->name, name))
                return function;
    return NULL;
}

const FeelFunction *feel_function_next_form(const FeelFunction *form)
{
    return g_strcmp0(form[1].name, form->name) == 0 ? form + 1 : NULL;
}

bool feel_function_takes(const FeelFunction *form, guint count)
{
    size_t needed = strcspn(form->kinds, "|*");
    size_t most = strlen(form->kinds) - (form->kinds[needed] == '|');
    return count >= needed && (count <= most || strpbrk(form->kinds, "*L") != NULL);
}

static bool is_of_kind(Datum datum, char letter)
{
    static const char LETTERS[] = {
        [DATUM_BOOLEAN] = 'b',  [DATUM_NUMBER] = 'n',    [DATUM_STRING] = 's', [DATUM_DATE] = 'd',
        [DATUM_TIME] = 't',     [DATUM_DATE_TIME] = 'd', [DATUM_DAYS] = 'u',   [DATUM_MONTHS] = 'u',
        [DATUM_LIST] = 'l',     [DATUM_CONTEXT] = 'c',   [DATUM_RANGE] = 'r',  [DATUM_OPAQUE] = 'a',
        [DATUM_FUNCTION] = 'f',
    };
    return letter == 'a' || letter == 'L' || letter == LETTERS[datum.kind];
}

static bool fits(const FeelFunction *form, const Datum *arguments, guint count)
{
    if (!feel_function_takes(form, count))
        return false;
    const char *letter = form->kinds;
    for (guint i = 0; i < count; i++) {
        letter += *letter == '|';
        if (!is_of_kind(arguments[i], *letter))
            return false;
        letter += *letter != 'L' && letter[1] != '*';
    }
    return true;
}

Datum feel_function_call(FeelRun *run, const FeelFunction *function, const Datum *arguments, guint count)
{
    while (function != NULL && !fits(function, arguments, count))
        function = feel_function_next_form(function);
    for (guint i = 0; i < count; i++)
        if (arguments[i].kind == DATUM_STRING)
            feel_scan(run, arguments[i].text);
    if (function == NULL || !feel_spend(run, CALL_STEPS))
        return NO_DATUM;
    if (*function->kinds != 'L' || (count == 1 && arguments[0].kind == DATUM_LIST))
        return function->apply(&(FeelCall){run, arguments, count, function->variant});
    Datum list = datum_list(run);
    for (guint i = 0; i < count; i++)
        datum_add(run, &list, arguments[i]);
    return function->apply(&(FeelCall){run, &list, 1, function->variant});
}

bool feel_place(Datum position, int64_t count, int64_t *place)
{
    int64_t number = 0;
    if (!datum_to_int(position, &number) || number == 0)
        return false;
    *place = number > 0 ? number - 1 : count + number;
    return *place >= 0;
}

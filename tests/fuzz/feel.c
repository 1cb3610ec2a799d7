/* FEEL's expressions and unary tests. */
#include "values.h"

#include "bpmn/feel/feel.h"

static void run_expression(Text *source)
{
    if (!is_plain_text(source))
        return;
    GError *error = NULL;
    g_autoptr(Feel) feel = feel_compile(source->data, &error);
    if (!check_outcome(feel != NULL, &error))
        return;
    g_autoptr(GArray) variables = sample_variables();
    PlainScope plain = plain_scope(variables, NOW);
    check_result(feel_evaluate(feel, &plain.scope, &error), &error);
}

static void run_tests(Text *source)
{
    if (!is_plain_text(source))
        return;
    GError *error = NULL;
    g_autoptr(Feel) tests = feel_compile_tests(source->data, &error);
    if (!check_outcome(tests != NULL, &error))
        return;
    g_autoptr(GArray) variables = sample_variables();
    PlainScope plain = plain_scope(variables, NOW);
    FeelRun *run = feel_run_new(&plain.scope);
    for (guint i = 0; i < variables->len; i++) {
        int place = 0;
        if (!check_outcome(feel_run_match(run, tests, g_array_index(variables, NamedValue, i).value, &place, &error),
                           &error))
            break;
        g_assert(place >= -1);
    }
    feel_run_free(run);
}

const FuzzTarget feel_target = {"feel", (const Parser[]){{'e', run_expression}, {'t', run_tests}, {0}}, NULL};

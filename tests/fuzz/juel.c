/* JUEL, with the JSON paths, XML and patterns that its methods read, and Java's date patterns. */
#include "values.h"

#include "bpmn/form/date_pattern.h"

/* A host or a bean gives back its last argument. */
static Value *call_bean(G_GNUC_UNUSED Scope *scope, G_GNUC_UNUSED const char *name, Value *const *arguments,
                        size_t count, G_GNUC_UNUSED GError **error)
{
    return count == 0 ? value_null() : value_ref(arguments[count - 1]);
}

static Value *ask(Scope *scope, G_GNUC_UNUSED Host host, const char *method, Value *const *arguments, size_t count,
                  GError **error)
{
    return call_bean(scope, method, arguments, count, error);
}

static void run_expression(Text *source)
{
    if (!is_plain_text(source))
        return;
    GError *error = NULL;
    g_autoptr(Formula) formula = formula_of_expression(source->data, &error);
    if (!check_outcome(formula != NULL, &error))
        return;
    g_assert(text_is(source, formula_source(formula)));
    g_autoptr(GPtrArray) beans = g_ptr_array_new_with_free_func((GDestroyNotify)text_unref);
    formula_list_beans(formula, beans);

    g_autoptr(GArray) variables = sample_variables();
    PlainScope plain = plain_scope(variables, NOW);
    plain.scope.hosts = 1U << HOST_EXECUTION | 1U << HOST_TASK;
    plain.scope.ask = ask;
    plain.scope.call_bean = call_bean;
    check_result(formula_evaluate(formula, &plain.scope, &error), &error);
}

/* A pattern, and on the next line a date. */
static void run_date_pattern(Text *input)
{
    g_autoptr(Text) date = text_ref(input);
    g_autoptr(Text) pattern = take_until(&date, '\n');
    int64_t time = NOW;
    if (!is_plain_text(input) || (date->size > 0 && !date_pattern_read(pattern->data, date->data, &time)))
        return;
    g_autoptr(Text) written = date_pattern_write(pattern->data, time);
    g_assert(written == NULL || is_plain_text(written));
}

const FuzzTarget juel_target = {"juel", (const Parser[]){{'e', run_expression}, {'d', run_date_pattern}, {0}}, NULL};

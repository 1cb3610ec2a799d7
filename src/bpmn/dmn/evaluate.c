/* Evaluates a decision after those that it requires, and gives its cells their scope. */
#include "base/error.h"
#include "bpmn/dmn/evaluation.h"
#include "bpmn/formula/operators.h"

static Value *find(Scope *scope, const char *name)
{
    DmnEvaluation *evaluation = (DmnEvaluation *)scope;
    if (evaluation->input != NULL && text_is(evaluation->input->variable, name))
        return value_ref(evaluation->input_value);
    if (evaluation->input != NULL && g_str_equal(name, "inputVariableName"))
        return value_text(evaluation->input->variable);
    Value *result = evaluation->results == NULL ? NULL : g_hash_table_lookup(evaluation->results, name);
    return result != NULL ? value_ref(result) : evaluation->outer->find(evaluation->outer, name);
}

/* A map stands in for Camunda's typed value, whose getValue() it answers. */
static Value *as_typed_value(Value *value)
{
    g_autoptr(Text) name = text_from("value");
    GArray *members = variables_new();
    variables_add(members, name, value_ref(value));
    return value_map(members);
}

/* The one bean is Camunda's `variableContext`. */
static Value *call_bean(Scope *scope, const char *name, Value *const *arguments, size_t count, GError **error)
{
    bool resolves = g_str_equal(name, "variableContext.resolve");
    if ((!resolves && !g_str_equal(name, "variableContext.containsVariable")) || count != 1 ||
        value_type(arguments[0]) != VALUE_STRING || value_is_null(arguments[0])) {
        fail(error, PAWL_ERROR_PROCESS, "A decision cannot call %s(). It sees only variables", name);
        return NULL;
    }
    g_autoptr(Value) variable = find(scope, value_content(arguments[0])->data);
    if (!resolves)
        return value_boolean(variable != NULL);
    return variable == NULL ? value_null() : as_typed_value(variable);
}

static void blame_cell(const DmnCell *cell, GError **error)
{
    g_autofree char *shown = excerpt(cell->source);
    if (cell->feel != NULL)
        g_prefix_error(error, "FEEL/SCALA-01008 Error while evaluating expression '%s': ", shown);
    else
        g_prefix_error(error, "DMN-01002 Unable to evaluate expression for language '%s': '%s': ", cell->language,
                       shown);
}

Value *dmn_evaluate_cell(DmnEvaluation *evaluation, const DmnCell *cell, GError **error)
{
    if (cell == NULL)
        return value_null();
    evaluation->scope.cost++;
    if (!scope_check_cost(&evaluation->scope, error))
        return NULL;
    Value *value = cell->feel != NULL ? feel_run_evaluate(evaluation->feel, cell->feel, error)
                                      : formula_evaluate(cell->formula, &evaluation->scope, error);
    if (value == NULL)
        blame_cell(cell, error);
    return value;
}

bool dmn_match_cell(DmnEvaluation *evaluation, const DmnCell *cell, Value *input, int *place, GError **error)
{
    if (cell->feel != NULL) {
        bool is_done = feel_run_match(evaluation->feel, cell->feel, input, place, error);
        if (!is_done)
            blame_cell(cell, error);
        return is_done;
    }
    g_autoptr(Value) verdict = dmn_evaluate_cell(evaluation, cell, error);
    if (verdict == NULL)
        return false;
    *place = value_type(verdict) == VALUE_BOOLEAN && !value_is_null(verdict) && value_as_boolean(verdict) ? 0 : -1;
    return true;
}

/* Each output that has a value becomes a variable: a list, if the hit policy can give several rows. */
static void keep_results(DmnEvaluation *evaluation, const DmnLogic *logic, const GPtrArray *rows)
{
    bool gives_lists =
        logic->policy == HIT_RULE_ORDER || logic->policy == HIT_OUTPUT_ORDER || logic->policy == HIT_COLLECT;
    g_autoptr(GHashTable) columns = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < rows->len; i++) {
        const GArray *row = rows->pdata[i];
        for (guint j = 0; j < row->len; j++) {
            const NamedValue *entry = &g_array_index(row, NamedValue, j);
            if (!gives_lists) {
                g_hash_table_insert(evaluation->results, g_strdup(entry->name->data), value_ref(entry->value));
                continue;
            }
            if (!g_hash_table_contains(columns, entry->name->data))
                g_hash_table_insert(columns, entry->name->data, value_array_new());
            g_ptr_array_add(g_hash_table_lookup(columns, entry->name->data), value_ref(entry->value));
        }
    }
    GHashTableIter walk;
    void *name = NULL;
    void *items = NULL;
    for (g_hash_table_iter_init(&walk, columns); g_hash_table_iter_next(&walk, &name, &items);)
        g_hash_table_insert(evaluation->results, g_strdup(name), value_list(items));
}

static bool evaluate_required(DmnEvaluation *evaluation, const DmnLogic *logic, GError **error)
{
    if (logic->required->len == 0)
        return true;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    dmn_order(logic, seen, order);
    evaluation->results = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)value_unref);
    for (guint i = 0; i + 1 < order->len; i++) {
        g_autoptr(GPtrArray) rows = dmn_evaluate_logic(evaluation, order->pdata[i], error);
        if (rows == NULL)
            return false;
        keep_results(evaluation, order->pdata[i], rows);
    }
    return true;
}

GPtrArray *dmn_evaluate(const DmnDecision *decision, Scope *scope, GError **error)
{
    DmnEvaluation evaluation = {.scope = {.find = find, .call_bean = call_bean, .now = scope->now, .cost = scope->cost},
                                .outer = scope};
    evaluation.feel = feel_run_new(&evaluation.scope);
    GPtrArray *rows = evaluate_required(&evaluation, decision->logic, error)
                          ? dmn_evaluate_logic(&evaluation, decision->logic, error)
                          : NULL;
    feel_run_free(evaluation.feel);
    g_clear_pointer(&evaluation.results, g_hash_table_unref);
    scope->cost = evaluation.scope.cost;
    if (evaluation.scope.thrown_code != NULL) {
        text_set(&scope->thrown_code, evaluation.scope.thrown_code);
        text_set(&scope->thrown_message, evaluation.scope.thrown_message);
    }
    text_unref(evaluation.scope.thrown_code);
    text_unref(evaluation.scope.thrown_message);
    return rows;
}

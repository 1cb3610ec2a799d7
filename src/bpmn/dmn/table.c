/* Finds the rules that match, and applies the hit policy. */
#include "base/containers.h"
#include "base/error.h"
#include "base/limits.h"
#include "bpmn/dmn/evaluation.h"
#include "bpmn/formula/operators.h"
#include "bpmn/value/forms.h"

#define RULES_NAMED_MAX 10
#define CELLS_PER_COST 200
/* Stands for a rule whose output entries are the defaults. */
#define DEFAULT_RULE G_MAXUINT

typedef struct {
    DmnEvaluation *evaluation;
    const DmnLogic *logic;
    GArray *matches; /* Of guint: the rules that have not been ruled out. */
    GError *error;
} Table;

GPtrArray *dmn_rows_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
}

/* Adds a place to the error, and gives false. */
static bool blame(Table *table, const char *kind, const Text *id)
{
    if (id != NULL && table->error != NULL) {
        g_autofree char *before = table->error->message;
        g_autofree char *shown = excerpt(id->data);
        table->error->message = g_strdup_printf("%s (%s '%s')", before, kind, shown);
    }
    return false;
}

static Value *evaluate_as(Table *table, const DmnCell *cell, ValueType type)
{
    g_autoptr(Value) value = dmn_evaluate_cell(table->evaluation, cell, &table->error);
    /* FEEL's dates are not written in Java's way, as JUEL's are. */
    if (value != NULL && type == VALUE_STRING && value_type(value) == VALUE_DATE && cell->feel != NULL) {
        g_autofree char *wall = g_strndup(date_format(value_as_whole(value)).text, WALL_TIME_BYTES);
        return value_string(wall);
    }
    return value == NULL ? NULL : dmn_convert(value, type, &table->error);
}

static bool narrow_matches(Table *table, const DmnInput *input, Value *value)
{
    guint kept = 0;
    table->evaluation->scope.cost += table->matches->len / CELLS_PER_COST;
    for (guint i = 0; i < table->matches->len; i++) {
        guint rule = g_array_index(table->matches, guint, i);
        const DmnCell *cell = input->entries->pdata[rule];
        int place = 0;
        if (cell != NULL && !dmn_match_cell(table->evaluation, cell, value, &place, &table->error))
            return blame(table, "rule", table->logic->rules->pdata[rule]);
        if (place >= 0)
            g_array_index(table->matches, guint, kept++) = rule;
    }
    g_array_set_size(table->matches, kept);
    return true;
}

static bool find_matches(Table *table)
{
    g_array_set_size(table->matches, table->logic->rules->len);
    for (guint i = 0; i < table->matches->len; i++)
        g_array_index(table->matches, guint, i) = i;
    for (guint i = 0; i < table->logic->inputs->len; i++) {
        const DmnInput *input = &g_array_index(table->logic->inputs, DmnInput, i);
        g_autoptr(Value) value = evaluate_as(table, input->expression, input->type);
        if (value == NULL)
            return blame(table, "input", input->id);
        table->evaluation->input = input->expression != NULL ? input : NULL;
        table->evaluation->input_value = value;
        bool is_done = narrow_matches(table, input, value);
        table->evaluation->input = NULL;
        if (!is_done)
            return false;
    }
    return true;
}

static const DmnCell *entry_of(const DmnOutput *output, guint rule)
{
    return rule == DEFAULT_RULE ? output->fallback : output->entries->pdata[rule];
}

/* An empty cell is left out of its row. */
static bool add_row(Table *table, GPtrArray *rows, guint rule)
{
    GArray *row = variables_new();
    g_ptr_array_add(rows, row);
    for (guint i = 0; i < table->logic->outputs->len; i++) {
        const DmnOutput *output = &g_array_index(table->logic->outputs, DmnOutput, i);
        if (entry_of(output, rule) == NULL && !table->logic->is_literal)
            continue;
        Value *value = evaluate_as(table, entry_of(output, rule), output->type);
        if (value != NULL) {
            variables_add(row, output->name, value);
            table->evaluation->result_bytes += output->name->size + value_size(value);
            if (table->evaluation->result_bytes <= VALUE_BYTES_MAX)
                continue;
            fail(&table->error, PAWL_ERROR_PROCESS, "The results are over %zu MiB.", VALUE_BYTES_MAX / MIB);
        }
        blame(table, "output", output->id);
        return rule != DEFAULT_RULE && blame(table, "rule", table->logic->rules->pdata[rule]);
    }
    return true;
}

static bool refuse_matches(Table *table, const char *reason)
{
    g_autoptr(GString) ids = g_string_new(NULL);
    for (guint i = 0; i < MIN(table->matches->len, RULES_NAMED_MAX); i++) {
        const Text *id = table->logic->rules->pdata[g_array_index(table->matches, guint, i)];
        g_autofree char *shown = excerpt(id->data);
        g_string_append_printf(ids, "%s'%s'", i > 0 ? ", " : "", shown);
    }
    return fail(&table->error, PAWL_ERROR_PROCESS, "%s, but %u rules match: %s%s.", reason, table->matches->len,
                ids->str, table->matches->len > RULES_NAMED_MAX ? " and more" : "");
}

static bool rows_equal(const GArray *a, const GArray *b)
{
    bool equal = a->len == b->len;
    for (guint i = 0; equal && i < a->len; i++) {
        const NamedValue *first = &g_array_index(a, NamedValue, i);
        const NamedValue *second = &g_array_index(b, NamedValue, i);
        equal = first->name == second->name && value_equal(first->value, second->value);
    }
    return equal;
}

typedef struct {
    GArray *row;
    guint outputs;
    guint *ranks; /* For each output. A value that is not listed comes last. */
} RankedRow;

static int by_rank(const void *a, const void *b)
{
    const RankedRow *first = a;
    const RankedRow *second = b;
    for (guint i = 0; i < first->outputs; i++)
        if (first->ranks[i] != second->ranks[i])
            return COMPARE(first->ranks[i], second->ranks[i]);
    return 0;
}

static bool rank_row(Table *table, const RankedRow *ranked)
{
    for (guint i = 0, next = 0; i < ranked->outputs; i++) {
        const DmnOutput *output = &g_array_index(table->logic->outputs, DmnOutput, i);
        const NamedValue *entry = next < ranked->row->len ? &g_array_index(ranked->row, NamedValue, next) : NULL;
        int place = -1;
        if (entry != NULL && entry->name == output->name) {
            next++;
            if (output->priorities != NULL &&
                !dmn_match_cell(table->evaluation, output->priorities, entry->value, &place, &table->error))
                return blame(table, "output", output->id);
        }
        ranked->ranks[i] = place < 0 ? G_MAXUINT : (guint)place;
    }
    return true;
}

/* Rows of one rank stay in the order of their rules. */
static bool sort_by_priority(Table *table, GPtrArray *rows)
{
    guint outputs = table->logic->outputs->len;
    g_autofree guint *ranks = g_new(guint, (size_t)rows->len * outputs);
    g_autoptr(GArray) ranked = g_array_sized_new(false, false, sizeof(RankedRow), rows->len);
    for (guint i = 0; i < rows->len; i++) {
        RankedRow row = {rows->pdata[i], outputs, ranks + (size_t)i * outputs};
        if (!rank_row(table, &row))
            return false;
        g_array_append_val(ranked, row);
    }
    g_array_sort(ranked, by_rank);
    for (guint i = 0; i < rows->len; i++)
        rows->pdata[i] = g_array_index(ranked, RankedRow, i).row;
    return true;
}

static bool has_defaults(const DmnLogic *logic)
{
    for (guint i = 0; i < logic->outputs->len; i++)
        if (g_array_index(logic->outputs, DmnOutput, i).fallback != NULL)
            return true;
    return false;
}

static bool add_rows(Table *table, GPtrArray *rows)
{
    HitPolicy policy = table->logic->policy;
    if (table->matches->len == 0)
        return policy == HIT_COUNT || !has_defaults(table->logic) || add_row(table, rows, DEFAULT_RULE);
    if (policy == HIT_UNIQUE && table->matches->len > 1)
        return refuse_matches(table, "DMN-03001 Hit policy 'UNIQUE' only allows a single rule to match");
    for (guint i = 0; i < (policy == HIT_FIRST ? 1 : table->matches->len); i++) {
        if (!add_row(table, rows, g_array_index(table->matches, guint, i)))
            return false;
        if (policy == HIT_ANY && i > 0 && !rows_equal(rows->pdata[0], rows->pdata[i]))
            return refuse_matches(table,
                                  "DMN-03002 Hit policy 'ANY' only allows multiple matching rules with equal output");
    }
    if ((policy == HIT_PRIORITY || policy == HIT_OUTPUT_ORDER) && !sort_by_priority(table, rows))
        return false;
    if (policy == HIT_ANY || policy == HIT_PRIORITY)
        g_ptr_array_set_size(rows, 1);
    return true;
}

GPtrArray *dmn_evaluate_logic(DmnEvaluation *evaluation, const DmnLogic *logic, GError **error)
{
    g_autoptr(GArray) matches = g_array_new(false, false, sizeof(guint));
    g_autoptr(GPtrArray) rows = dmn_rows_new();
    Table table = {evaluation, logic, matches, NULL};
    GPtrArray *result = NULL;
    if (find_matches(&table) && add_rows(&table, rows))
        result = logic->policy > HIT_COLLECT ? dmn_aggregate(logic, rows, &table.error) : g_steal_pointer(&rows);
    if (result == NULL) {
        blame(&table, "decision", logic->key);
        g_propagate_error(error, table.error);
    }
    return result;
}

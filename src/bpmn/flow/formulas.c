/* Evaluates a model's formulas, and holds their results to the type that their place needs. */
#include "bpmn/flow/flow.h"

#include <string.h>

static const char *const LOOP_VARIABLES[] = {"nrOfInstances", "nrOfActiveInstances", "nrOfCompletedInstances", NULL};

Value *flow_evaluate(Flow *flow, const Formula *formula)
{
    flow->scope.hosts = (flow->at != NULL ? 1U << HOST_EXECUTION : 0) | (flow->task != NULL ? 1U << HOST_TASK : 0) |
                        (flow->external != NULL ? 1U << HOST_EXTERNAL_TASK : 0) |
                        (flow->extra != NULL ? 1U << HOST_CONNECTOR : 0);
    return formula_evaluate(formula, &flow->scope, flow->error);
}

bool flow_text(Flow *flow, const Formula *formula, Text **text)
{
    if (formula == NULL)
        return true;
    g_autoptr(Value) value = flow_evaluate(flow, formula);
    if (value == NULL)
        return false;
    g_autoptr(Text) shared = value_to_text(value);
    text_unref(*text);
    *text = text_detach(shared);
    return true;
}

bool flow_check_name(Flow *flow, const Text *name, const char *what)
{
    return name == NULL || (name->size <= KEY_BYTES_MAX && strcspn(name->data, SEPARATOR) == name->size) ||
           flow_fail(flow, "%s must be at most %zu bytes of text, with no control characters", what, KEY_BYTES_MAX);
}

bool flow_name(Flow *flow, const Formula *formula, const char *what, Text **name)
{
    if (!flow_text(flow, formula, name))
        return false;
    if (formula != NULL && text_size(*name) == 0)
        return flow_fail(flow, "%s is empty: %s", what, formula_source(formula));
    return flow_check_name(flow, *name, what);
}

static bool read_integer(Flow *flow, const Formula *formula, const Value *value, const char *what, int64_t *number)
{
    ValueType type = value_is_null(value) ? VALUE_NULL : value_type(value);
    if (value_is_whole(value)) {
        *number = value_as_whole(value);
        return true;
    }
    if (type == VALUE_DOUBLE && value_as_double(value) > -1e18 && value_as_double(value) < 1e18) {
        *number = (int64_t)value_as_double(value);
        return true;
    }
    return (type == VALUE_STRING &&
            g_ascii_string_to_signed(value_content(value)->data, 10, INT64_MIN, INT64_MAX, number, NULL)) ||
           flow_fail(flow, "%s needs to be a number or number String: %s", what, formula_source(formula));
}

bool flow_integer(Flow *flow, const Formula *formula, const char *what, int64_t *number)
{
    if (formula == NULL)
        return true;
    g_autoptr(Value) value = flow_evaluate(flow, formula);
    return value != NULL && read_integer(flow, formula, value, what, number);
}

bool flow_priority(Flow *flow, const Formula *formula, int64_t *priority)
{
    if (formula == NULL)
        return true;
    g_autoptr(Value) value = flow_evaluate(flow, formula);
    if (value != NULL)
        return read_integer(flow, formula, value, "Priority value is not an Integer: it", priority);
    bool awaits_task = flow->call_out.name != NULL;
    if (!awaits_task)
        g_clear_error(flow->error);
    return !awaits_task;
}

bool flow_condition(Flow *flow, const Formula *formula, bool *holds)
{
    g_autoptr(Value) value = flow_evaluate(flow, formula);
    if (value == NULL)
        return false;
    if (value_is_null(value) || value_type(value) != VALUE_BOOLEAN)
        return flow_fail(flow, "condition expression returns %s, and needs to evaluate to a boolean value: %s",
                         value_is_null(value) ? "null" : "non-Boolean", formula_source(formula));
    *holds = value_as_boolean(value);
    return true;
}

/* Parts may be shared, so a whole is measured while it is put together. */
static bool add_size(Flow *flow, size_t *size, const Value *part)
{
    *size += value_size(part);
    return *size <= VALUE_BYTES_MAX ||
           flow_fail(flow, "a list, a map or a task's input is larger than the limit of %zu MiB",
                     VALUE_BYTES_MAX / MIB);
}

/* Of members with one name, the last counts. */
static Value *distinct_map(const GArray *members)
{
    g_autoptr(GHashTable) last = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < members->len; i++) {
        NamedValue *member = &g_array_index(members, NamedValue, i);
        g_hash_table_insert(last, (void *)member->name->data, member);
    }
    GArray *kept = variables_new();
    for (guint i = 0; i < members->len; i++) {
        const NamedValue *member = &g_array_index(members, NamedValue, i);
        if (g_hash_table_lookup(last, member->name->data) == member)
            variables_add(kept, member->name, value_ref(member->value));
    }
    return value_map(kept);
}

Value *flow_parameter(Flow *flow, const Parameter *parameter)
{
    if (parameter->formula != NULL)
        return flow_evaluate(flow, parameter->formula);
    if (parameter->map != NULL) {
        g_autoptr(GArray) members = flow_parameters(flow, parameter->map);
        return members == NULL ? NULL : distinct_map(members);
    }
    if (parameter->list == NULL)
        return value_null();
    g_autoptr(GPtrArray) items = value_array_new();
    size_t size = 0;
    for (guint i = 0; i < parameter->list->len; i++) {
        Value *item = flow_parameter(flow, parameter->list->pdata[i]);
        if (item == NULL)
            return NULL;
        g_ptr_array_add(items, item);
        if (!add_size(flow, &size, item))
            return NULL;
    }
    return value_list(g_steal_pointer(&items));
}

GArray *flow_parameters(Flow *flow, const GPtrArray *parameters)
{
    g_autoptr(GArray) variables = variables_new();
    size_t size = 0;
    for (guint i = 0; i < count_of(parameters); i++) {
        const Parameter *parameter = parameters->pdata[i];
        g_autoptr(Text) name = text_ref(parameter->name);
        Value *value = flow_name(flow, parameter->key, "a map's key", &name) ? flow_parameter(flow, parameter) : NULL;
        if (value == NULL)
            return NULL;
        variables_add(variables, name, value);
        size += text_size(name);
        if (!add_size(flow, &size, value))
            return NULL;
    }
    return g_steal_pointer(&variables);
}

bool flow_map_output(Flow *flow, const Parameter *output)
{
    g_autoptr(Value) value = flow_parameter(flow, output);
    const Token *token = walk_token(flow, flow->at);
    return value != NULL && flow_set(flow, scope_walk_path(flow->record, token), false, output->name, value);
}

/* On the way in, `local` restricts the source. On the way out it picks the target, and loop counts stay behind. */
static void transfer_all(Flow *flow, bool is_local, GArray *variables, bool goes_out)
{
    g_autoptr(GArray) all = flow->extra != NULL
                                ? g_array_ref((GArray *)flow->extra)
                                : flow_variables(flow, flow_scopes(flow, flow->at), is_local && !goes_out);
    for (guint i = 0; i < all->len; i++) {
        const NamedValue *variable = &g_array_index(all, NamedValue, i);
        if (!goes_out || is_local || !g_strv_contains(LOOP_VARIABLES, variable->name->data))
            variables_add(variables, variable->name, value_ref(variable->value));
    }
}

bool flow_transfer(Flow *flow, const GPtrArray *transfers, GArray *variables, GArray *locals)
{
    for (guint i = 0; i < count_of(transfers); i++) {
        const Transfer *transfer = transfers->pdata[i];
        GArray *target = transfer->is_local && locals != NULL ? locals : variables;
        if (transfer->is_all) {
            transfer_all(flow, transfer->is_local, target, locals != NULL);
            if (!scope_check_cost(&flow->scope, flow->error))
                return false;
            continue;
        }
        flow->sees_only_locals = transfer->is_local && locals == NULL;
        Value *value = transfer->expression != NULL ? flow_evaluate(flow, transfer->expression)
                                                    : flow_find(flow, transfer->source->data);
        flow->sees_only_locals = false;
        if (value == NULL && transfer->expression != NULL)
            return false;
        variables_add(target, transfer->target, value != NULL ? value : value_null());
    }
    return true;
}

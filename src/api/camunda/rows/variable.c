/* The variables of open instances. */
#include "api/camunda/rows/kinds.h"
#include "bpmn/flow/scopes.h"
#include "bpmn/history/whereabouts.h"

#define ITEM ((const VariableItem *)row->item)

Value *read_variable_id(const Row *row)
{
    return cell_made(text_printf("%s.v%" PRId64 ".%016" PRIx64, id_format(&row->run).text, ITEM->scope,
                                 (uint64_t)digest(row->name->data, row->name->size)));
}

Value *read_variable_value(const Row *row)
{
    const Text *stored = row_load(row, ITEM->value);
    Value *value = stored == NULL ? NULL : value_load(stored);
    return value != NULL ? value : value_null();
}

Value *read_variable_type(const Row *row)
{
    g_autoptr(Value) value = read_variable_value(row);
    return value_string(value_type_name(value_type(value)));
}

void put_variable_value(GString *out, const Row *row)
{
    g_autoptr(Value) value = read_variable_value(row);
    value_write_typed(g_string_append_c(out, ','), value, !(row->options & OPTION_SERIALIZED));
}

static void list_scope(const Row *owner, Sink *sink, int64_t scope)
{
    Row row = *owner;
    FOR_EACH_VARIABLE (variable, owner->record, scope) {
        VariableItem item = {.scope = scope, .value = variable->value};
        row.name = variable->name;
        row.item = &item;
        if (!is_internal_name(variable->name))
            sink->take(sink, &row);
    }
}

static bool has_variables(const Row *source, int64_t scope)
{
    return scope != 0 && record_next_variable(source->record, scope, NULL) != NULL;
}

void list_execution_variables(const Row *source, Sink *sink)
{
    const Record *record = source->record;
    Row row;
    FOR_EACH_NODE (node, record->tokens.all) {
        const Token *token = g_tree_node_value(node);
        if (token->kind == TOKEN_PATH && has_variables(source, token->number) &&
            row_of_token(&row, source, token_container(source->catalog, record, token))) {
            row.execution = path_execution(source->catalog, record, token);
            list_scope(&row, sink, token->number);
        }
        if (token->kind != TOKEN_COMPENSABLE && has_variables(source, token->visit) &&
            row_of_token(&row, source, token))
            list_scope(&row, sink, token->visit);
    }
}

void list_variables(const Row *source, Sink *sink)
{
    list_execution_variables(source, sink);
    Row row;
    FOR_EACH_NODE (node, source->record->steps) {
        const Step *step = g_tree_node_value(node);
        if (step->role == ROLE_USER && has_variables(source, -step->number) && row_of_step(&row, source, step)) {
            row.task = row.id;
            list_scope(&row, sink, -step->number);
        }
    }
}

PRIVATE_READER(read_scope, cell_place(row, row->task.step != 0 ? row->task : row->execution))

static const Column COLUMNS[] = {
    SHOWN("id", read_variable_id, TEXT | BY_RUN, IS("variableId")),
    SHOWN("name", read_name, TEXT | VARIABLE_NAME, SORT("variableName"), IS("variableName"), LIKE("variableNameLike")),
    SHOWN("taskId", read_task, TEXT | BY_RUN, IN("taskIdIn")),
    SHOWN("activityInstanceId", read_activity, TEXT | BY_RUN, SORT("activityInstanceId"), IN("activityInstanceIdIn")),
    SHOWN("caseInstanceId", read_null, TEXT | BY_DEFINITION, IN("caseInstanceIdIn")),
    SHOWN("caseExecutionId", read_null, TEXT | BY_DEFINITION, IN("caseExecutionIdIn")),
    SHOWN("batchId", read_null, TEXT | BY_DEFINITION, IN("batchIdIn")),
    SHOWN("errorMessage", read_null, TEXT, NO_USES),
    HIDDEN(read_scope, TEXT | BY_RUN, IN("variableScopeIdIn")),
    HIDDEN(read_variable_type, TEXT, SORT("variableType")),
    HIDDEN(read_variable_value, VARIABLE, VARIABLES("variableValues")),
    {0},
};

const Kind VARIABLE_ROWS = {
    .parts = {COLUMNS, OWNER_COLUMNS, TENANT_COLUMNS, CASELESS_COLUMNS},
    .put_more = put_variable_value,
    .list_record = list_variables,
    .indexes = {&OPEN_PROCESSES},
    .missing = "Variable instance with Id '%s' does not exist.",
};

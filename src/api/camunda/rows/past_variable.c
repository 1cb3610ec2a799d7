/* Historic variable instances, each with its last value. */
#include "api/camunda/rows/kinds.h"

bool row_of_past_variable(Row *row, const Row *source, VariableItem *item, const HistoricVariable *variable)
{
    bool is_there = row_of_past(row, source, &variable->place);
    *item = (VariableItem){.scope = variable->scope, .value = variable->value, .past = variable};
    row->task.step = MAX(-variable->scope, 0);
    row->name = variable->name;
    row->start = variable->start;
    row->item = item;
    return is_there;
}

static void list_some(const Row *source, Sink *sink, bool with_tasks)
{
    Row row;
    VariableItem item;
    for (guint i = 0; i < source->history->variables->len; i++) {
        const HistoricVariable *variable = source->history->variables->pdata[i];
        if ((with_tasks || variable->scope > 0) && (!variable->is_deleted || (source->options & OPTION_DELETED)) &&
            row_of_past_variable(&row, source, &item, variable))
            sink->take(sink, &row);
    }
}

void list_past_execution_variables(const Row *source, Sink *sink)
{
    list_some(source, sink, false);
}

void list_past_variables(const Row *source, Sink *sink)
{
    list_some(source, sink, true);
}

PRIVATE_READER(read_state, value_string(((const VariableItem *)row->item)->past->is_deleted ? "DELETED" : "CREATED"))

static const Column COLUMNS[] = {
    SHOWN("id", read_variable_id, TEXT | BY_RUN, IS("variableId")),
    SHOWN("name", read_name, TEXT | VARIABLE_NAME, SORT("variableName"), IS("variableName"), LIKE("variableNameLike"),
          IN("variableNameIn")),
    SHOWN("state", read_state, TEXT, OPTION("includeDeleted", OPTION_DELETED)),
    SHOWN("createTime", read_start, DATE, NO_USES),
    SHOWN("activityInstanceId", read_activity, TEXT | BY_RUN, IN("activityInstanceIdIn")),
    SHOWN("taskId", read_task, TEXT | BY_RUN, IN("taskIdIn")),
    SHOWN("errorMessage", read_null, TEXT | BY_DEFINITION, IN("caseActivityIdIn")),
    HIDDEN(read_variable_type, TEXT | CASELESS, IN("variableTypeIn")),
    HIDDEN(read_variable_value, VARIABLE, IS("variableValue")),
    {0},
};

const Kind PAST_VARIABLE_ROWS = {
    .parts = {COLUMNS, OWNER_COLUMNS, PAST_COLUMNS, CMMN_COLUMNS, TENANT_COLUMNS, CASELESS_COLUMNS},
    .put_more = put_variable_value,
    .list_history = list_past_variables,
    .indexes = {&ALL_PROCESSES},
    .missing = "Historic variable instance with Id '%s' does not exist.",
};

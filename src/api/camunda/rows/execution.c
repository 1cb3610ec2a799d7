#include "api/camunda/rows/kinds.h"
#include "bpmn/history/whereabouts.h"

/* A token may have two: the concurrent one that it moves in, and that of its scope. */
static void list_executions(const Row *source, Sink *sink)
{
    Row row;
    FOR_EACH_NODE (node, source->record->tokens.all) {
        const Token *token = g_tree_node_value(node);
        if (token->kind == TOKEN_COMPENSABLE || !row_of_token(&row, source, token))
            continue;
        Place own = row.execution;
        if (token->kind == TOKEN_PATH && own.token == token->number && own.visit != 0) {
            row.id = row.execution = path_execution(source->catalog, source->record, token);
            if (row.id.token == token->number)
                sink->take(sink, &row);
        }
        row.id = row.execution = own;
        if (own.token == token->number)
            sink->take(sink, &row);
    }
}

static const Relation LEAVES = RELATION(list_leaves, execution, execution);
static const Relation SUBSCRIPTIONS = RELATION(list_subscriptions, execution, execution);
static const Relation INCIDENTS = RELATION(list_incidents, execution, execution);
static const Relation OWN_VARIABLES = RELATION(list_execution_variables, execution, execution);
static const Relation PROCESS_VARIABLES = RELATION(list_execution_variables, process, process);

static const Column COLUMNS[] = {
    SHOWN("id", read_row_id, TEXT | BY_RUN, IS("executionId")),
    SHOWN("processInstanceId", read_process, TEXT | BY_RUN, SORT("instanceId"), IS("processInstanceId")),
    SHOWN("ended", read_has_ended, FLAG, NO_USES),
    HIDDEN(read_definition_id, TEXT | BY_DEFINITION, SORT("definitionId"), IS("processDefinitionId")),
    HIDDEN(read_definition_key, TEXT | BY_DEFINITION, SORT("definitionKey"), IS("processDefinitionKey")),
    HIDDEN(read_key, TEXT | BY_BUSINESS_KEY, IS("businessKey")),
    HIDDEN(read_is_suspended, FLAG, WITH("suspended"), WITHOUT("active")),
    RELATED(LEAVES, read_element, TEXT | BY_ELEMENT, IS("activityId")),
    RELATED(SUBSCRIPTIONS, read_message_name, TEXT | BY_NAME, IS("messageEventSubscriptionName")),
    RELATED(SUBSCRIPTIONS, read_signal_name, TEXT | BY_NAME, IS("signalEventSubscriptionName")),
    RELATED(INCIDENTS, read_incident_id, TEXT | BY_RUN, IS("incidentId")),
    RELATED(INCIDENTS, read_incident_type, TEXT | OF_INCIDENT, IS("incidentType")),
    RELATED(INCIDENTS, read_incident_message, TEXT | OF_INCIDENT, IS("incidentMessage"), LIKE("incidentMessageLike")),
    RELATED(OWN_VARIABLES, read_variable_value, VARIABLE, VARIABLES("variables")),
    RELATED(PROCESS_VARIABLES, read_variable_value, VARIABLE, VARIABLES("processVariables")),
    {0},
};

/* Its hints stand for subscriptions, and an execution may have several of one name. */
static const Index SUBSCRIBERS = {GROUP_SUBSCRIPTIONS, weigh_subscriptions, BY_NAME, 0, HINTS_UNORDERED};

const Kind EXECUTION_ROWS = {
    .parts = {COLUMNS, TENANT_COLUMNS, CASELESS_COLUMNS},
    .list_record = list_executions,
    .indexes = {&RUNS_WITH_INCIDENTS, &TOKENS_AT_ELEMENTS, &SUBSCRIBERS, &OPEN_PROCESSES},
    .missing = "Execution with id %s does not exist",
};

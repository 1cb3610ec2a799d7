/* Open process instances. */
#include "api/camunda/rows/kinds.h"
#include "api/camunda/rows/members.h"

static void list_processes(const Row *source, Sink *sink)
{
    Row row;
    FOR_EACH_NODE (node, source->record->tokens.all) {
        const Token *token = g_tree_node_value(node);
        if (token->kind == TOKEN_PROCESS && row_of_token(&row, source, token)) {
            row.id = row.process;
            sink->take(sink, &row);
        }
    }
}

static const Relation CALLED = RELATION(list_processes, process, caller);
static const Relation LEAVES = RELATION(list_leaves, process, process);
static const Relation INCIDENTS = RELATION(list_incidents, process, process);
static const Relation OWN_VARIABLES = RELATION(list_execution_variables, process, execution);

static const Column COLUMNS[] = {
    SHOWN("id", read_row_id, TEXT | BY_RUN, AMONG("processInstanceIds"), SORT("instanceId")),
    SHOWN("definitionId", read_definition_id, TEXT | BY_DEFINITION, SORT("definitionId"), IS("processDefinitionId")),
    SHOWN("definitionKey", read_definition_key, TEXT | BY_DEFINITION, SORT("definitionKey"), IS("processDefinitionKey"),
          IN("processDefinitionKeyIn"), NOT_IN("processDefinitionKeyNotIn")),
    SHOWN("businessKey", read_key, TEXT | BY_BUSINESS_KEY, SORT("businessKey"), IS("businessKey"),
          LIKE("businessKeyLike")),
    SHOWN("caseInstanceId", read_null, TEXT | BY_DEFINITION, IS("caseInstanceId"), IS("superCaseInstance"),
          IS("subCaseInstance")),
    SHOWN("ended", read_has_ended, FLAG, NO_USES),
    SHOWN("suspended", read_is_suspended, FLAG, WITH("suspended"), WITHOUT("active")),
    HIDDEN(read_deployment_id, TEXT | BY_DEFINITION, IS("deploymentId")),
    HIDDEN(read_tenant_id, TEXT | BY_DEFINITION, WITHOUT("processDefinitionWithoutTenantId")),
    HIDDEN(read_root, TEXT | BY_RUN, IS("rootProcessInstanceId")),
    HIDDEN(read_caller, TEXT | BY_RUN, IS("superProcessInstance"), WITHOUT("rootProcessInstances")),
    RELATED(CALLED, read_row_id, TEXT | BY_RUN, IS("subProcessInstance"), WITHOUT("leafProcessInstances")),
    RELATED(LEAVES, read_element, TEXT | BY_ELEMENT, IN("activityIdIn")),
    RELATED(INCIDENTS, read_incident_id, TEXT | BY_RUN | OF_INCIDENT, IS("incidentId"), WITH("withIncident")),
    RELATED(INCIDENTS, read_incident_type, TEXT | OF_INCIDENT, IS("incidentType")),
    RELATED(INCIDENTS, read_incident_message, TEXT | OF_INCIDENT, IS("incidentMessage"), LIKE("incidentMessageLike")),
    RELATED(OWN_VARIABLES, read_variable_value, VARIABLE, VARIABLES("variables")),
    {0},
};

static const Index PROCESSES = {GROUP_TOKENS, weigh_open_processes, 0, BY_DEFINITION, HINTS_AT_ROWS};

const Kind PROCESS_ROWS = {
    .parts = {COLUMNS, TENANT_COLUMNS, CASELESS_COLUMNS},
    .put_more = put_no_links,
    .list_record = list_processes,
    .indexes = {&RUNS_WITH_INCIDENTS, &TOKENS_AT_ELEMENTS, &PROCESSES},
    .missing = "Process instance with id %s does not exist",
};

Process token_process(const Catalog *catalog, const Record *record, const Token *token)
{
    const Token *process = record_token(record, token->process);
    return (Process){record_id(record), process->number, catalog_definition(catalog, process->definition),
                     process->key,      false,           record->run.paused != 0};
}

static Row process_row(const Process *process, Place id)
{
    return (Row){.run = process->run,
                 .definition = process->definition,
                 .id = id,
                 .process.token = process->token,
                 .key = process->key,
                 .has_ended = process->has_ended,
                 .is_suspended = process->is_suspended};
}

void put_process_members(GString *out, const Process *process)
{
    Row row = process_row(process, (Place){.token = process->token});
    put_cells(out, &PROCESS_ROWS, &row);
}

void put_execution_members(GString *out, const Process *process, Place execution)
{
    Row row = process_row(process, execution);
    put_cells(out, &EXECUTION_ROWS, &row);
}

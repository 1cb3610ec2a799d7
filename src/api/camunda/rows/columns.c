#include "api/camunda/rows/columns.h"

#include "bpmn/history/whereabouts.h"

#define OF_DEFINITION(member) (row->definition == NULL ? NULL : row->definition->member)

READER(read_null, value_null())
READER(read_true, value_boolean(true))
READER(read_row_id, cell_place(row, row->id))
READER(read_process, cell_place(row, row->process))
READER(read_root, cell_place(row, ROOT_PLACE))
READER(read_caller, cell_place(row, row->caller))
READER(read_execution, cell_place(row, row->execution))
READER(read_task, cell_place(row, row->task))
READER(read_element, cell_text(row->element))
READER(read_key, cell_text(row->key))
READER(read_name, cell_text(row->name))
READER(read_assignee, cell_text(row->assignee))
READER(read_start, cell_date(row->start))
READER(read_end, cell_date(row->end))
READER(read_time_taken, cell_amount(row->end == 0 ? -1 : MAX(row->end - row->start, 0)))
READER(read_has_ended, value_boolean(row->has_ended))
READER(read_is_open, value_boolean(!row->has_ended))
READER(read_is_suspended, value_boolean(row->is_suspended))

READER(read_definition_id, cell_text(OF_DEFINITION(id)))
READER(read_definition_key, cell_text(OF_DEFINITION(key)))
READER(read_definition_name, cell_text(OF_DEFINITION(name)))
READER(read_definition_version, cell_amount(row->definition == NULL ? -1 : row->definition->version))
READER(read_version_tag, cell_text(OF_DEFINITION(version_tag)))
READER(read_deployment_id, cell_text(OF_DEFINITION(deployment->id)))
READER(read_tenant_id, cell_text(row->deployment != NULL ? row->deployment->tenant : OF_DEFINITION(deployment->tenant)))

READER(read_step_priority, cell_number(row->step->priority))
READER(read_retries, cell_amount(step_retries(row->step)))
READER(read_has_no_retries, value_boolean(step_retries(row->step) == 0))
READER(read_failure,
       cell_text(row_load(row, row->step->failure != NULL ? row->step->failure : row->step->incident.message)))

Value *read_activity(const Row *row)
{
    Place place = row->activity;
    return place.token == 0 ? value_null()
                            : cell_made(activity_instance_id(&row->run, row->element, place.token, place.visit));
}

const Column TENANT_COLUMNS[] = {
    SHOWN("tenantId", read_tenant_id, TEXT | TENANT | BY_DEFINITION, SORT("tenantId"), IN("tenantIdIn"),
          WITHOUT("withoutTenantId")),
    {0},
};

const Column OWNER_COLUMNS[] = {
    SHOWN("processInstanceId", read_process, TEXT | BY_RUN, SORT("instanceId"), SORT("processInstanceId"),
          IS("processInstanceId"), IN("processInstanceIdIn"), IN("processInstanceIds")),
    SHOWN("processDefinitionId", read_definition_id, TEXT | BY_DEFINITION, SORT("definitionId"),
          SORT("processDefinitionId"), IS("processDefinitionId")),
    SHOWN("executionId", read_execution, TEXT | BY_RUN, SORT("executionId"), IS("executionId"), IN("executionIdIn")),
    HIDDEN(read_definition_key, TEXT | BY_DEFINITION, SORT("processDefinitionKey"), IS("processDefinitionKey"),
           IN("processDefinitionKeyIn")),
    HIDDEN(read_definition_name, TEXT | BY_DEFINITION, IS("processDefinitionName"), LIKE("processDefinitionNameLike")),
    {0},
};

const Column PAST_COLUMNS[] = {
    SHOWN("processDefinitionKey", read_definition_key, TEXT, NO_USES),
    SHOWN("rootProcessInstanceId", read_root, TEXT | BY_RUN, IS("rootProcessInstanceId")),
    SHOWN("removalTime", read_null, DATE, NO_USES),
    {0},
};

const Column CMMN_COLUMNS[] = {
    SHOWN("caseDefinitionKey", read_null, TEXT | BY_DEFINITION, IS("caseDefinitionKey")),
    SHOWN("caseDefinitionId", read_null, TEXT | BY_DEFINITION, SORT("caseDefinitionId"), IS("caseDefinitionId")),
    SHOWN("caseInstanceId", read_null, TEXT | BY_DEFINITION, SORT("caseInstanceId"), IS("caseInstanceId")),
    SHOWN("caseExecutionId", read_null, TEXT | BY_DEFINITION, SORT("caseExecutionId"), IS("caseExecutionId"),
          IN("caseExecutionIdIn")),
    {0},
};

const Column CASELESS_COLUMNS[] = {
    HIDDEN(read_null, FLAG, OPTION("variableNamesIgnoreCase", OPTION_CASELESS_NAMES),
           OPTION("variableValuesIgnoreCase", OPTION_CASELESS_VALUES)),
    {0},
};

bool row_of_token(Row *row, const Row *source, const Token *token)
{
    const Record *record = source->record;
    *row = row_source(source);
    row->definition = catalog_definition(source->catalog, token->definition);
    row->process.token = token->process;
    const Token *call = token_call(record, token);
    row->caller.token = call == NULL ? 0 : call->process;
    row->execution = token_execution(source->catalog, record, token);
    row->activity = (Place){token->visit == 0 ? 0 : token->number, token->visit, 0};
    row->element = token->element;
    row->key = record_token(record, token->process)->key;
    row->start = token->since;
    row->is_suspended = record->run.paused != 0;
    row->token = token;
    return row->definition != NULL;
}

bool row_of_step(Row *row, const Row *source, const Step *step)
{
    const Record *record = source->record;
    const Token *token = record_token(record, step->token);
    bool is_there = true;
    if (token != NULL) {
        is_there = row_of_token(row, source, token);
    } else if (record->kind == RECORD_CATALOG) {
        *row = row_source(source);
        row->definition = step_definition(source->catalog, record, step);
        is_there = row->definition != NULL || step->detail == NULL;
    } else {
        *row = row_source(source);
        row->process = row->execution = ROOT_PLACE;
        row->key = record->key;
        row->is_suspended = record->run.paused != 0;
    }
    row->id.step = step->number;
    row->name = step->name;
    row->start = step->created != 0 ? step->created : step->since;
    row->step = step;
    return is_there;
}

bool row_of_past(Row *row, const Row *source, const HistoricPlace *place)
{
    const HistoricProcess *process = place->process;
    const HistoricActivity *activity = place->activity;
    *row = row_source(source);
    row->definition = catalog_definition(source->catalog, process->definition);
    row->process.token = process->token;
    row->caller.token = process->call == NULL ? 0 : process->call->process->token;
    row->execution = place->execution;
    row->activity = activity == NULL ? row->process : (Place){activity->token, activity->visit, 0};
    row->element = activity == NULL ? NULL : activity->element;
    row->key = process->key;
    return row->definition != NULL;
}

void list_steps(const Row *source, Sink *sink, bool (*wants)(const Row *source, const Step *step))
{
    Row row;
    FOR_EACH_NODE (node, source->record->steps)
        if (wants(source, g_tree_node_value(node)) && row_of_step(&row, source, g_tree_node_value(node)))
            sink->take(sink, &row);
}

void list_leaves(const Row *source, Sink *sink)
{
    Row row;
    FOR_EACH_NODE (node, source->record->tokens.all) {
        const Token *token = g_tree_node_value(node);
        const Token *child = record_child(source->record, token->number, false, 0);
        const Node *at = child == NULL ? NULL : token_node(source->catalog, token);
        if (token->kind == TOKEN_PATH && (at == NULL || !node_is_container(at)) && row_of_token(&row, source, token))
            sink->take(sink, &row);
    }
}

void put_no_links(GString *out, G_GNUC_UNUSED const Row *row)
{
    put_array(out, "links");
    end_array(out);
}

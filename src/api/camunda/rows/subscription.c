/* Event subscriptions: those of open instances, and those of the latest versions' start events. */
#include "api/camunda/rows/kinds.h"
#include "bpmn/history/whereabouts.h"

#define TYPE ((const char *)row->item)

READER(read_message_name, cell_text(strcmp(TYPE, "message") == 0 ? row->name : NULL))
READER(read_signal_name, cell_text(strcmp(TYPE, "signal") == 0 ? row->name : NULL))
PRIVATE_READER(read_type, value_string(TYPE))

static Value *read_own_id(const Row *row)
{
    return row->record != NULL ? read_row_id(row)
                               : cell_made(text_printf("%s.%s", row->definition->id->data, row->element->data));
}

static const Column COLUMNS[] = {
    SHOWN("id", read_own_id, TEXT | BY_RUN, IS("eventSubscriptionId")),
    SHOWN("eventType", read_type, TEXT, IS("eventType")),
    SHOWN("eventName", read_name, TEXT | BY_NAME, IS("eventName")),
    SHOWN("executionId", read_execution, TEXT | BY_RUN, IS("executionId")),
    SHOWN("processInstanceId", read_process, TEXT | BY_RUN, IS("processInstanceId")),
    SHOWN("activityId", read_element, TEXT, IS("activityId")),
    SHOWN("createdDate", read_start, DATE | BIRTH, SORT("created")),
    HIDDEN(read_null, FLAG, OPTION("includeEventSubscriptionsWithoutTenantId", OPTION_NO_TENANT)),
    {0},
};

static const char *type_of_event(EventKind kind)
{
    return kind == EVENT_MESSAGE       ? "message"
           : kind == EVENT_SIGNAL      ? "signal"
           : kind == EVENT_CONDITIONAL ? "conditional"
                                       : NULL;
}

static const char *type_of_step(const Step *step)
{
    return type_of_event(step->role == ROLE_MESSAGE     ? EVENT_MESSAGE
                         : step->role == ROLE_SIGNAL    ? EVENT_SIGNAL
                         : step->role == ROLE_CONDITION ? EVENT_CONDITIONAL
                                                        : EVENT_NONE);
}

static void list_start_events(const Row *source, Sink *sink)
{
    const GPtrArray *definitions = catalog_definitions(source->catalog, DEFINITION_PROCESS);
    Row row = *source;
    for (guint i = 0; i < definitions->len; i++) {
        const Definition *definition = definitions->pdata[i];
        const Deployment *deployment = definition->deployment;
        if (catalog_latest(source->catalog, DEFINITION_PROCESS, definition->key, deployment->tenant) != definition)
            continue;
        const GArray *openings = definition_openings(definition);
        for (guint j = 0; j < array_size(openings); j++) {
            const Opening *opening = &g_array_index(openings, Opening, j);
            row.definition = definition;
            row.element = opening->node->id;
            row.name = opening->name;
            row.start = deployment->time;
            row.item = type_of_event(opening->node->event.kind);
            if (row.item != NULL)
                sink->take(sink, &row);
        }
    }
}

void list_subscriptions(const Row *source, Sink *sink)
{
    Row row;
    FOR_EACH_NODE (node, source->record->steps) {
        const Step *step = g_tree_node_value(node);
        if (type_of_step(step) == NULL || step->phase != PHASE_WAITING || !row_of_step(&row, source, step))
            continue;
        row.element = step_element(source->record, step);
        row.name = step->role == ROLE_CONDITION ? NULL : step->name;
        row.item = type_of_step(step);
        sink->take(sink, &row);
    }
    FOR_EACH_NODE (node, source->record->tokens.all) {
        const Token *token = g_tree_node_value(node);
        if (token->kind != TOKEN_COMPENSABLE || !row_of_token(&row, source, token))
            continue;
        row.id.token = token->number;
        row.element = token->via != NULL ? token->via : token->element;
        row.item = "compensate";
        sink->take(sink, &row);
    }
}

static const Index NAMES = {GROUP_SUBSCRIPTIONS, weigh_subscriptions, BY_NAME, BY_NAME, HINTS_UNORDERED};

const Kind SUBSCRIPTION_ROWS = {
    .parts = {COLUMNS, TENANT_COLUMNS},
    .list_catalog = list_start_events,
    .list_record = list_subscriptions,
    .indexes = {&NAMES, &OPEN_PROCESSES},
    .missing = "Message event subscription for execution %s does not exist",
};

/* Starts of process instances: plain, by a form, and by conditional start events. */
#include "engine/models/starts.h"
#include "api/camunda/commands/handlers.h"
#include "api/camunda/instructions.h"
#include "bpmn/form/form.h"

#define INSTANTIATING "Cannot instantiate process definition %s"

Process started_process(const Catalog *catalog, const Record *record, const Action *start)
{
    const Token *root = record_token(record, ROOT_TOKEN);
    if (root != NULL)
        return token_process(catalog, record, root);
    return (Process){record_id(record), ROOT_TOKEN, catalog_definition(catalog, record->run.definition),
                     start->kind == ACTION_START ? start->key : record->key, .has_ended = true};
}

void put_process(GString *out, const char *name, const Process *process)
{
    put_object(out, name);
    put_array(out, "links");
    end_array(out);
    put_process_members(out, process);
    end_object(out);
}

static void describe_start(Act *act, const Record *record)
{
    Process process = started_process(act_catalog(act), record, act->action);
    GString *out = act_begin_answer(act);
    put_object(out, NULL);
    put_self_link(out, act->rest, "/process-instance/", id_format(&process.run).text);
    put_process_members(out, &process);
    if (act->action->wants_variables) {
        put_member(out, "variables");
        variables_write_typed(out, act->action->returned, false);
    }
    end_object(out);
}

static Act *read_start(Rest *rest, const Definition *definition)
{
    static const Endpoint START = {.missing = NOT_FOUND("No matching definition with id %s"),
                                   .failed = FAILURE(INSTANTIATING),
                                   .inspect = describe_start};
    Act *act = act_new_start(rest, &START, definition->id->data);
    act->action->definition = text_ref(definition->id);
    act->action->key = rest_name(rest, rest->body, "businessKey", KEY_BYTES_MAX);
    act->action->variables = rest_variables(rest, rest->json, "variables");
    return act;
}

static void submit_start(Act *act, const Definition *definition)
{
    start_aim(act->rest->exchange->engine, &act->request, definition, act->request.command.id);
    act_submit(act);
}

/* Camunda looks a key up before it turns to its engine, but not an id. */
static const Definition *definition_to_start(Rest *rest)
{
    const Definition *definition = path_definition(rest);
    if (definition == NULL && rest->variant < BY_KEY) {
        g_clear_error(rest->error);
        fail(rest->error, PAWL_ERROR_PROCESS, INSTANTIATING ": no deployed process definition found with this id",
             rest->segments[0]);
    }
    if (definition == NULL)
        rest_refuse(rest, 0, "RestException", *rest->error);
    return definition;
}

void post_start(Rest *rest)
{
    const Definition *definition = definition_to_start(rest);
    if (definition == NULL)
        return;
    Act *act = read_start(rest, definition);
    Action *action = act->action;
    action->wants_variables = rest_flag(rest, rest->body, "withVariablesInReturn");
    action->skips_listeners = rest_flag(rest, rest->body, "skipCustomListeners");
    action->skips_mappings = rest_flag(rest, rest->body, "skipIoMappings");
    action->instructions = rest_instructions(rest, "startInstructions");
    for (guint i = 0; i < array_size(action->instructions) && *rest->error == NULL; i++)
        if (g_array_index(action->instructions, Move, i).kind == MOVE_CANCEL)
            fail(rest->error, PAWL_ERROR_INVALID, "start instruction %u is a 'cancel', which a start cannot take",
                 i + 1);
    if (*rest->error == NULL && action->instructions == NULL && (action->skips_listeners || action->skips_mappings))
        fail(rest->error, PAWL_ERROR_INVALID,
             "Cannot skip custom listeners or input/output mappings without startInstructions");
    submit_start(act, definition);
}

void post_start_form(Rest *rest)
{
    const Definition *definition = definition_to_start(rest);
    if (definition == NULL)
        return;
    Act *act = read_start(rest, definition);
    const Node *event = definition->model->root.start;
    act->action->is_form = true;
    /* The key chooses the address, so it must be known before the step. */
    if (act->action->key == NULL && event != NULL)
        act->action->key = form_business_key(&event->form, act->action->variables);
    submit_start(act, definition);
}

static void note_start(Act *act, const Record *record)
{
    Process process = started_process(act_catalog(act), record, act->action);
    put_process(act->answer, NULL, &process);
}

static void answer_starts(Act *act)
{
    end_array(act->answer);
    rest_answer(act->rest, g_steal_pointer(&act->answer));
}

static GArray *conditional_starts_of(const Definition *definition)
{
    GArray *events = g_array_new(FALSE, FALSE, sizeof(StartEvent));
    const GPtrArray *nodes = definition->model->root.children;
    for (guint i = 0; i < count_of(nodes); i++) {
        const Node *node = nodes->pdata[i];
        if (node->kind == NODE_START && node->event.kind == EVENT_CONDITIONAL)
            g_array_append_vals(events, &(StartEvent){definition, node}, 1);
    }
    return events;
}

static void find_in_definition(Rest *rest, const Text *id, GArray *targets)
{
    const Definition *definition = catalog_definition(rest->catalog, id);
    if (definition == NULL || definition->model == NULL) {
        fail(rest->error, PAWL_ERROR_INVALID, "no deployed process definition found with id '%s'", id->data);
        return;
    }
    g_autoptr(GArray) events = conditional_starts_of(definition);
    targets_add_starts(targets, rest->catalog, events, NULL, false);
    if (events->len == 0)
        fail(rest->error, PAWL_ERROR_PROCESS,
             "Process definition with id '%s' does not declare conditional start event.", id->data);
}

static void find_in_tenant(Rest *rest, const Text *tenant, bool is_without_tenant, GArray *targets)
{
    const GArray *events = catalog_start_events(rest->catalog, EVENT_CONDITIONAL, NULL);
    targets_add_starts(targets, rest->catalog, events, tenant, is_without_tenant);
    for (guint i = 0; i < array_size(events); i++)
        if (wants_tenant(g_array_index(events, StartEvent, i).definition, tenant, is_without_tenant))
            return;
    fail(rest->error, PAWL_ERROR_PROCESS,
         "No subscriptions were found during evaluation of the conditional start events.");
}

void post_condition(Rest *rest)
{
    static const Endpoint CONDITION = {.inspect = note_start, .finish = answer_starts};
    Act *act = act_new(rest, &CONDITION, NULL, ACTION_START);
    act->action->only_if_true = true;
    act->action->key = rest_name(rest, rest->body, "businessKey", KEY_BYTES_MAX);
    act->action->variables = rest_variables(rest, rest->json, "variables");
    put_array(act_begin_answer(act), NULL);
    bool is_without_tenant;
    g_autoptr(Text) tenant = read_tenant(rest, &is_without_tenant);
    g_autoptr(Text) definition = rest_text(rest, rest->body, "processDefinitionId");
    GArray *targets = targets_new();
    if (definition != NULL)
        find_in_definition(rest, definition, targets);
    else if (*rest->error == NULL)
        find_in_tenant(rest, tenant, is_without_tenant, targets);
    act_submit_each(act, targets, true);
}

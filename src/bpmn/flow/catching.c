/* Subscriptions and timers: setting them up, and going on when their event comes. */
#include "base/zone.h"
#include "bpmn/flow/flow.h"

bool catch_timer(Flow *flow, const Walk *walk, const EventDefinition *timer, Entry entry)
{
    g_autoptr(Value) time = flow_evaluate(flow, timer->time);
    if (time == NULL)
        return false;
    g_autoptr(Text) cycle = NULL;
    g_autoptr(GError) error = NULL;
    if (value_is_null(time) || (value_type(time) != VALUE_DATE && value_type(time) != VALUE_STRING))
        return flow_fail(flow,
                         "Timer '%s' was not configured with a valid duration/time: %s must give a date or a string",
                         entry.element->data, formula_source(timer->time));
    if (value_type(time) == VALUE_DATE)
        entry.until = CLAMP(value_as_whole(time), 1, TIME_MAX);
    else if (!timer_first(timer->timer, value_content(time)->data, zone_local(), flow->scope.now, &entry.until, &cycle,
                          &error))
        return flow_fail(flow, "the timer %s: %s", entry.element->data, error->message);
    entry.cycle = cycle;
    /* A cycle may be over before it has begun. */
    if (entry.until != 0 || entry.element == walk->node->id)
        flow_add_step(flow, walk, entry);
    return true;
}

static bool check_unique(Flow *flow, const Walk *walk, StepRole role, const Text *name)
{
    FOR_EACH_TOKEN_STEP (step, flow->record, walk->token) {
        if (step->role == role && text_equal(step->name, name))
            return flow_fail(flow, "Cannot have more than one subscription with name '%s' for scope '%s'", name->data,
                             walk->node->id->data);
    }
    return true;
}

static void subscribe(Flow *flow, const Walk *walk, Entry entry)
{
    /* Events from /v1 and the SDKs find a message's subscription as they find any wait, also if they came first. */
    entry.events = entry.role == ROLE_MESSAGE ? entry.name : NULL;
    match_wait(flow->stepping, record_step(flow->record, flow_add_step(flow, walk, entry)));
}

bool catch_event(Flow *flow, const Walk *walk, const Node *node)
{
    const EventDefinition *event = &node->event;
    Entry entry = {.type = ENTRY_WAIT_STARTED, .role = ROLE_CONDITION, .name = node->id, .element = node->id};
    g_autoptr(Text) name = NULL;
    switch (event->kind) {
    case EVENT_TIMER:
        return job_describe(flow, walk, node, JOB_TIMER, &entry) && catch_timer(flow, walk, event, entry);
    case EVENT_MESSAGE:
    case EVENT_SIGNAL:
        entry.role = event->kind == EVENT_MESSAGE ? ROLE_MESSAGE : ROLE_SIGNAL;
        if (!flow_name(flow, event->name, "an event's name", &name) ||
            !check_unique(flow, walk, (StepRole)entry.role, name))
            return false;
        entry.name = name != NULL ? name : node->id;
        subscribe(flow, walk, entry);
        return true;
    case EVENT_CONDITIONAL:
        flow_add_step(flow, walk, entry);
        return true;
    default:
        return true;
    }
}

bool catch_enter(Flow *flow, const Token *host, const Node *catcher, const GArray *variables)
{
    bool is_inside = catcher->kind == NODE_START;
    Walk scope;
    if (!flow_walk(flow, is_inside ? host : record_token(flow->record, host->parent), STAGE_REST, &scope))
        return false;
    /* An event that ends its activity goes on with that path's own variables. */
    g_autoptr(GArray) kept = variables_new();
    bool is_well = true;
    if (catcher->interrupts && is_inside) {
        is_well = cancel_inside(flow, host, 0);
    } else if (catcher->interrupts || catcher->kind == NODE_CATCH) {
        scope_collect(scope_walk_path(flow->record, host), true, kept);
        is_well = cancel_token(flow, host, ACTIVITY_CANCELLED);
    }
    if (!is_well)
        return false;
    Walk walk = flow_spawn(flow, &scope, is_inside ? catcher->parent : catcher);
    flow_note_locals(flow, walk.token, variables);
    flow_push(flow, &walk);
    return flow_set_all(flow, scope_walk_path(flow->record, walk_token(flow, &walk)), true, kept);
}

bool is_interrupted(const Flow *flow, int64_t scope)
{
    FOR_EACH_CHILD_TOKEN (child, flow->record, scope) {
        const Node *node = token_node(flow->catalog, child);
        if (node != NULL && node->kind == NODE_EVENT_SUB_PROCESS && node->start->interrupts)
            return true;
    }
    return false;
}

void catch_again(Flow *flow, const Walk *walk, const Step *step)
{
    g_auto(Entry) entry = {
        .type = ENTRY_WAIT_STARTED,
        .role = step->role,
        .priority = step->priority,
        .status = step->held,
        .name = step->name,
        .element = step->element,
        .cycle = step->cycle,
        .until = step->cycle == NULL ? 0 : timer_next(step->cycle, zone_local(), flow->scope.now),
    };
    schema_retain(&ENTRY_SCHEMA, &entry);
    bool is_timer = step->role == ROLE_TIMER || step->role == ROLE_TIMEOUT;
    flow_close_step(flow, step);
    if (!is_timer || entry.until != 0)
        subscribe(flow, walk, entry);
}

bool catch_fire(Flow *flow, const Step *step, const GArray *variables)
{
    const Token *token = record_token(flow->record, step->token);
    Walk walk;
    if (!flow_walk(flow, token, STAGE_LEAVE, &walk))
        return false;
    const Node *node = model_node(walk.definition->model, step->element);
    if (node == NULL)
        return flow_fail(flow, "%s has no element %s", walk.definition->id->data, step->element->data);
    if (node == walk.node) {
        flow_close_step(flow, step);
        flow_push(flow, &walk);
        return flow_set_all(flow, flow_scopes(flow, &walk), true, variables);
    }
    if (node->interrupts || node->kind == NODE_CATCH)
        flow_close_step(flow, step);
    else if (step->outcome != OUTCOME_NONE || step->role == ROLE_TIMER)
        catch_again(flow, &walk, step);
    return catch_enter(flow, token, node, variables);
}

static bool hears(const Flow *flow, const Step *step, const Text *name)
{
    const Action *action =
        flow->action != NULL && flow->action->kind == ACTION_SIGNAL && flow->at == NULL ? flow->action : NULL;
    if (step->phase != PHASE_WAITING || !text_equal(step->name, name))
        return false;
    const Definition *definition =
        catalog_definition(flow->catalog, record_token(flow->record, step->token)->definition);
    const Text *tenant = definition == NULL ? NULL : definition->deployment->tenant;
    if (action == NULL)
        return tenant == NULL || text_equal(tenant, flow->at->definition->deployment->tenant);
    if (action->number != 0 && step->created > action->number)
        return false;
    if (action->is_thrown)
        return tenant == NULL || text_equal(tenant, action->key);
    return action->key != NULL ? text_equal(tenant, action->key) : !action->is_without_tenant || tenant == NULL;
}

bool catch_signal(Flow *flow, const Text *name, const GArray *variables, bool is_later)
{
    int64_t last = flow->record->run.last_step;
    g_autoptr(Text) plain = is_later ? variables_to_plain(variables) : NULL;
    for (int64_t number = 0;;) {
        const Step *step = record_role_step(flow->record, ROLE_SIGNAL, number);
        if (step == NULL || step->number > last)
            return true;
        number = step->number;
        if (!hears(flow, step, name))
            continue;
        if (is_later)
            FLOW_EMIT(flow, ENTRY_EVENT_MATCHED, .step = number, .name = step->name, .value = plain);
        else if (!flow_set_all(flow, scope_walk(flow->catalog, flow->record, (Place){.step = number}), false,
                               variables) ||
                 !catch_fire(flow, step, NULL))
            return false;
        /* A request's signal takes each token as far as it goes before it comes to the next. */
        if (flow->at == NULL && !flow_run(flow))
            return false;
    }
}

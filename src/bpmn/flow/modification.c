/* Starting and cancelling at any element. A start enters each scope above its element that is not active yet. */
#include "bpmn/flow/flow.h"

#define refuse(flow, ...) fail((flow)->error, PAWL_ERROR_INVALID, "Cannot perform instruction: " __VA_ARGS__)

/* The element that a route leads to, or the source of the flow that it leads to. */
static const Node *route_node(const Model *model, const Text *route)
{
    const SequenceFlow *taken = g_hash_table_lookup(model->flows, route);
    return taken != NULL ? taken->source : model_node(model, route);
}

static bool spawn_toward(Flow *flow, const Walk *scope, Text *route, Walk *child)
{
    const Model *model = scope->definition->model;
    const Node *target = route_node(model, route);
    const Node *next = child_toward(scope->node, target);
    if (next == NULL)
        return flow_fail(flow, "%s is not inside %s", route->data, scope->node->id->data);
    if (scope->node->kind != NODE_MULTI_INSTANCE || next != scope->node->start)
        *child = flow_spawn(flow, scope, next);
    else if (!instances_add(flow, scope, child))
        return false;
    bool is_flow = g_hash_table_contains(model->flows, route);
    child->route = next != target || is_flow ? route : NULL;
    if (next == target && is_flow) {
        child->stage = STAGE_TAKE_LISTENERS;
        FLOW_EMIT(flow, ENTRY_TOKEN_PLACED, .token = child->token, .element = next->id, .via = route);
    }
    return true;
}

bool modification_descend(Flow *flow, const Walk *scope, Walk *child)
{
    g_autoptr(Value) locals = flow_read_note(flow, scope->token, "locals");
    if (!spawn_toward(flow, scope, scope->route, child))
        return false;
    if (locals != NULL) {
        flow_note(flow, scope->token, "locals", NULL);
        flow_note_locals(flow, child->token, value_members(locals));
    }
    return true;
}

/* The numbers of a process instance's tokens at an element. */
static GArray *find_tokens(const Flow *flow, int64_t process, const Text *element, bool only_active)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(int64_t));
    FOR_EACH_NODE (node, flow->record->tokens.all) {
        const Token *token = g_tree_node_value(node);
        if (token->kind == TOKEN_PATH && token->process == process && text_equal(token->element, element) &&
            (token->visit != 0 || !only_active))
            g_array_append_val(found, token->number);
    }
    return found;
}

static const Token *find_target(Flow *flow, const Walk *process, const Text *id)
{
    InstanceId run;
    InstanceId own = record_id(flow->record);
    Place place;
    bool is_here = place_parse(id->data, &run, &place) && address_equal(&run.address, &own.address) &&
                   run.ordinal == own.ordinal && place.step == 0;
    const Token *token = is_here ? place_token(flow->record, place) : NULL;
    if (token != NULL && token->process == process->token)
        return token;
    refuse(flow, "Activity or transition instance '%s' does not exist", id->data);
    return NULL;
}

/* The innermost scope above `target` that is active, or the one that the instruction names. */
static const Token *find_scope(Flow *flow, const Walk *process, const Move *move, const Node *target)
{
    if (move->target != NULL) {
        const Token *ancestor = find_target(flow, process, move->target);
        if (ancestor == NULL ||
            (ancestor->visit != 0 && child_toward(token_node(flow->catalog, ancestor), target) != NULL))
            return ancestor;
        refuse(flow, "Scope execution for '%s' cannot be found in parent hierarchy of flow element '%s'",
               move->target->data, move->element->data);
        return NULL;
    }
    for (const Node *scope = target->parent; scope->kind != NODE_PROCESS; scope = scope->parent) {
        g_autoptr(GArray) active = find_tokens(flow, process->token, scope->id, true);
        if (active->len == 1)
            return record_token(flow->record, g_array_index(active, int64_t, 0));
        if (active->len > 1) {
            flow_fail(flow, "Ancestor activity execution is ambiguous for activity %s", scope->id->data);
            return NULL;
        }
    }
    return walk_token(flow, process);
}

static Text *find_route(Flow *flow, const Model *model, const Move *move)
{
    bool is_flow = move->kind == MOVE_START_TRANSITION;
    const void *element =
        move->element == NULL ? NULL : g_hash_table_lookup(is_flow ? model->flows : model->nodes, move->element);
    if (element == NULL) {
        refuse(flow, "Element '%s' does not exist in process '%s'", move->element == NULL ? "" : move->element->data,
               model->root.id->data);
        return NULL;
    }
    if (move->kind != MOVE_START_AFTER)
        return move->element;
    const Node *node = element;
    const GPtrArray *outgoing = node->parent->kind == NODE_MULTI_INSTANCE ? node->parent->outgoing : node->outgoing;
    if (count_of(outgoing) == 1)
        return ((const SequenceFlow *)outgoing->pdata[0])->id;
    flow_fail(flow, "Cannot start after activity %s; activity has %s outgoing sequence flow to take", node->id->data,
              outgoing == NULL ? "no" : "more than one");
    return NULL;
}

/* Starting at an interrupting event interrupts, as the event itself would. */
static bool interrupt_for(Flow *flow, const Walk *scope, const Node *target)
{
    const Node *top = child_toward(scope->node, target);
    if (top->kind == NODE_EVENT_SUB_PROCESS && (top == target || top->start == target) && top->start->interrupts)
        return cancel_inside(flow, walk_token(flow, scope), 0);
    if (top->host == NULL || (top->kind == NODE_BOUNDARY && !top->interrupts))
        return true;
    FOR_EACH_CHILD_TOKEN (host, flow->record, scope->token) {
        if (host->visit != 0 && text_equal(host->element, top->host->id))
            return cancel_token(flow, host, ACTIVITY_CANCELLED);
    }
    return true;
}

static bool start(Flow *flow, const Walk *process, const Move *move)
{
    const Model *model = process->definition->model;
    Text *route = find_route(flow, model, move);
    const Node *target = route == NULL ? NULL : route_node(model, route);
    const Token *token = target == NULL ? NULL : find_scope(flow, process, move, target);
    Walk scope;
    Walk child = {0};
    if (token != NULL && has_begun_to_end(flow, token))
        return refuse(flow, "the scope around '%s' is ending, and waits for a listener or a mapping",
                      move->element->data);
    if (token == NULL || !flow_walk(flow, token, STAGE_REST, &scope) ||
        (move->kind == MOVE_START_BEFORE && !interrupt_for(flow, &scope, target)) ||
        !spawn_toward(flow, &scope, route, &child))
        return false;
    flow_note_locals(flow, child.token, move->local_variables);
    flow_push(flow, &child);
    return flow_set_all(flow, flow_scopes(flow, &child), false, move->variables);
}

/* The scopes that it leaves empty go with it. */
static bool cancel(Flow *flow, const Token *token)
{
    if (token->kind == TOKEN_PROCESS)
        return cancel_children(flow, token->number, 0);
    const Token *parent = record_token(flow->record, token->parent);
    while (parent->kind != TOKEN_PROCESS && record_child(flow->record, parent->number, false, 0) == token &&
           record_child(flow->record, parent->number, false, token->number) == NULL) {
        token = parent;
        parent = record_token(flow->record, token->parent);
    }
    const Node *scope = token_node(flow->catalog, parent);
    return cancel_token(flow, token, ACTIVITY_CANCELLED) &&
           (scope == NULL || scope->kind != NODE_MULTI_INSTANCE || instances_withdraw(flow, parent));
}

/* Tokens and visits past `last_old` are this modification's. */
static bool cancel_all(Flow *flow, const Walk *process, const Move *move, int64_t last_old)
{
    if (move->target != NULL) {
        const Token *token = find_target(flow, process, move->target);
        return token != NULL && cancel(flow, token);
    }
    if (move->element == NULL || model_node(process->definition->model, move->element) == NULL)
        return refuse(flow, "Element '%s' does not exist in process '%s'",
                      move->element == NULL ? "" : move->element->data, process->node->id->data);
    g_autoptr(GArray) found = find_tokens(flow, process->token, move->element, false);
    for (guint i = 0; i < found->len; i++) {
        const Token *token = record_token(flow->record, g_array_index(found, int64_t, i));
        bool is_spared = token == NULL || (move->spares_new && MAX(token->number, token->visit) > last_old);
        if (!is_spared && !cancel(flow, token))
            return false;
    }
    return true;
}

bool modification_apply(Flow *flow, const Walk *process)
{
    const GArray *moves = flow->action->instructions;
    int64_t last_old = flow->record->run.last_token;
    /* The instance must outlive each instruction but the last. */
    flow->preserved = process->token;
    for (guint i = 0; i < array_size(moves); i++) {
        const Move *move = &g_array_index(moves, Move, i);
        flow->has_reached_end = flow->has_reached_end && move->kind != MOVE_CANCEL;
        if (!(move->kind == MOVE_CANCEL ? cancel_all(flow, process, move, last_old) : start(flow, process, move)) ||
            !flow_run(flow))
            return false;
        if (walk_token(flow, process) == NULL)
            return true;
    }
    flow->preserved = 0;
    const Token *token = walk_token(flow, process);
    if (has_children(flow, process->token))
        return true;
    if (flow->has_reached_end)
        return flow_resume(flow, token, STAGE_LEAVE, 0);
    return modification_delete(flow, token);
}

bool modification_delete(Flow *flow, const Token *process)
{
    while (process->parent != 0) {
        const Token *call = record_token(flow->record, process->parent);
        process = record_token(flow->record, call->process);
        if (!cancel(flow, call))
            return false;
        if (has_children(flow, process->number))
            return true;
    }
    return cancel_process(flow, process, PROCESS_DELETED, flow->action->message, NULL);
}

/* Moves one process instance by a checked plan. A scope that is not mapped is cancelled once its tokens have left it,
 * and one that only the target has is entered around them. */
#include "bpmn/flow/flow.h"
#include "bpmn/migration/plan.h"

typedef struct {
    Flow *flow;
    Migration *plan;
    const Definition *source;
    const Definition *target;
    GArray *obstacles;
    GHashTable *added; /* The scopes that have been entered, by parent and element. */
} Moving;

static const Node *target_of(const Moving *moving, const Text *element)
{
    const Mapping *mapping = migration_find(moving->plan, element);
    return mapping == NULL ? NULL : model_node(moving->target->model, mapping->target);
}

/* A finished activity goes where its compensation event goes, or else where it is mapped itself. */
static const Node *compensable_target(const Moving *moving, const Token *token)
{
    const Node *activity = model_node(moving->source->model, token->element);
    const Node *scope = activity->parent->kind == NODE_MULTI_INSTANCE ? activity->parent->parent : activity->parent;
    for (guint i = 0; token->via != NULL && i < count_of(scope->children); i++) {
        const Node *event = scope->children->pdata[i];
        bool is_its = event->event.kind == EVENT_COMPENSATION && event->kind == NODE_BOUNDARY && event->host != NULL &&
                      (event->host == activity || event->host == activity->parent);
        const Node *mapped = is_its ? target_of(moving, event->id) : NULL;
        if (mapped != NULL)
            return mapped->host->kind == NODE_MULTI_INSTANCE ? mapped->host->start : mapped->host;
    }
    return target_of(moving, token->element);
}

static const SequenceFlow *match_flow(const Node *node, const Text *id)
{
    for (guint i = 0; i < count_of(node->outgoing); i++) {
        const SequenceFlow *candidate = node->outgoing->pdata[i];
        if (node->outgoing->len == 1 || text_equal(candidate->id, id))
            return candidate;
    }
    return NULL;
}

static bool have_same_units(const Node *a, const Node *b)
{
    return count_of(a->listeners) == count_of(b->listeners) && count_of(a->inputs) == count_of(b->inputs) &&
           count_of(a->outputs) == count_of(b->outputs) && count_of(a->catchers) == count_of(b->catchers);
}

static const char *find_step_obstacle(const Token *token, const Step *step, const Node *from, const Node *to)
{
    bool is_job = step->role == ROLE_ASYNC && token->kind == TOKEN_PATH;
    if (is_job && step->stage == STAGE_ENTER && !to->is_async_before)
        return "Target activity is not asyncBefore";
    if (is_job && step->stage > STAGE_DEPART && !to->is_async_after)
        return "Target activity is not asyncAfter";
    if (step->stage > STAGE_DEPART && count_of(to->outgoing) > 1 && match_flow(to, token->via) == NULL)
        return "Transition instance is assigned to a sequence flow that cannot be matched in the target activity";
    bool is_midway = step->role >= ROLE_DELEGATE && step->role <= ROLE_BEAN && step->stage != STAGE_EXECUTE &&
                     step->stage != STAGE_ARRIVE && step->stage != STAGE_LEAVE;
    if (is_midway && (!have_same_units(from, to) || step->stage >= STAGE_END_LISTENERS))
        return "It waits for the task of a listener or a mapping. Migrate it once that is done";
    return NULL;
}

static const char *find_obstacle(const Moving *moving, const Token *token)
{
    const Record *record = moving->flow->record;
    const Token *child = record_child(record, token->number, token->kind == TOKEN_COMPENSABLE, 0);
    const Node *from = token_node(moving->flow->catalog, token);
    if (token->kind == TOKEN_COMPENSABLE) {
        const Node *to = compensable_target(moving, token);
        bool is_lost = token->via != NULL && (to == NULL || to->compensator == NULL);
        return is_lost ? "Cannot migrate subscription for compensation handler: there is no migration instruction for "
                         "the compensation boundary event"
                       : NULL;
    }
    const Node *to = token->kind == TOKEN_PROCESS ? &moving->target->model->root : target_of(moving, token->element);
    if (child != NULL && (from->kind == NODE_THROW || from->kind == NODE_END))
        return "The type of the source activity is not supported for activity instance migration: it is compensating";
    if (to == NULL)
        return child == NULL || child->kind == TOKEN_PROCESS
                   ? "There is no migration instruction for this instance's activity"
                   : NULL;
    const char *reason = NULL;
    FOR_EACH_TOKEN_STEP (step, record, token->number)
        reason = reason != NULL ? reason : find_step_obstacle(token, step, from, to);
    return reason;
}

static bool find_obstacles(Moving *moving, const Token *process)
{
    FOR_EACH_NODE (node, moving->flow->record->tokens.all) {
        const Token *token = g_tree_node_value(node);
        const char *reason = token->process == process->number ? find_obstacle(moving, token) : NULL;
        if (reason != NULL)
            g_array_append_vals(
                moving->obstacles,
                &(Obstacle){{token->number, token->visit, 0}, text_ref(token->element), g_strdup(reason)}, 1);
    }
    return moving->obstacles->len > 0;
}

static bool has_step_at(const Flow *flow, int64_t token, const Text *element)
{
    FOR_EACH_TOKEN_STEP (step, flow->record, token) {
        if (step->stage == STAGE_REST && text_equal(step->element, element))
            return true;
    }
    return false;
}

/* A mapped timer that has no step has fired already. */
static bool is_spent(const Moving *moving, const Node *from, const Node *catcher)
{
    for (guint i = 0; from != NULL && catcher->event.kind == EVENT_TIMER && i < count_of(from->catchers); i++) {
        if (target_of(moving, ((const Node *)from->catchers->pdata[i])->id) == catcher)
            return true;
    }
    return false;
}

/* Sets up each of the activity's events that has no step. `from` is where it was, or NULL if it is new. */
static bool add_catchers(const Moving *moving, const Walk *walk, const Node *from)
{
    Flow *flow = moving->flow;
    FOR_EACH_TOKEN_STEP (step, flow->record, walk->token) {
        if (step->stage != STAGE_REST && step->stage <= STAGE_CATCHERS)
            return true;
    }
    if (is_interrupted(flow, walk->token))
        return true;
    flow->at = walk;
    bool is_well = true;
    for (guint i = 0; is_well && i < count_of(walk->node->catchers); i++) {
        const Node *catcher = walk->node->catchers->pdata[i];
        is_well = has_step_at(flow, walk->token, catcher->id) || is_spent(moving, from, catcher) ||
                  catch_event(flow, walk, catcher);
    }
    flow->at = NULL;
    return is_well;
}

static bool enter_scope(const Moving *moving, Walk *walk)
{
    Flow *flow = moving->flow;
    walk->visit = flow->record->run.last_token + 1;
    FLOW_EMIT(flow, ENTRY_ACTIVITY_ENTERED, .token = walk->token, .element = walk->node->id, .number = walk->visit);
    flow->at = walk;
    g_autoptr(GArray) inputs = flow_parameters(flow, flow->action->skips_mappings ? NULL : walk->node->inputs);
    flow->at = NULL;
    flow->forbids_tasks = false;
    bool is_well = inputs != NULL && flow_set_all(flow, flow_scopes(flow, walk), true, inputs) &&
                   listen_now(flow, walk, LISTEN_START, NULL);
    flow->forbids_tasks = true;
    return is_well && add_catchers(moving, walk, NULL);
}

/* Makes `scope` the walk of the token that a token at `node` must be a child of. */
static bool reach_parent(Moving *moving, Walk *scope, const Node *node, TokenKind kind)
{
    if (node->parent == scope->node)
        return true;
    if (node->parent == NULL)
        return flow_fail(moving->flow, "a finished activity is mapped out of the scope that could compensate it");
    if (!reach_parent(moving, scope, node->parent, kind))
        return false;
    Flow *flow = moving->flow;
    Text *name = text_printf("%" PRId64 " %d %s", scope->token, kind, node->parent->id->data);
    int64_t number = GPOINTER_TO_INT(g_hash_table_lookup(moving->added, name));
    bool is_new = number == 0;
    number = is_new ? flow->record->run.last_token + 1 : number;
    g_hash_table_insert(moving->added, name, GINT_TO_POINTER(number));
    if (is_new)
        FLOW_EMIT(flow, ENTRY_TOKEN_PLACED, .token = number, .parent = scope->token, .role = kind,
                  .element = node->parent->id);
    return flow_walk(flow, record_token(flow->record, number), STAGE_REST, scope) &&
           (!is_new || kind == TOKEN_COMPENSABLE || enter_scope(moving, scope));
}

/* What the token itself waits for stays, and so does the step of a mapped event, unless its trigger is to be updated.
 */
static bool move_steps(Moving *moving, const Walk *walk, const Text *element)
{
    Flow *flow = moving->flow;
    int64_t last = flow->record->run.last_step;
    for (int64_t number = 0;;) {
        const Step *step = record_token_step(flow->record, walk->token, number);
        if (step == NULL || step->number > last)
            return true;
        number = step->number;
        bool is_own = step->stage != STAGE_REST || text_equal(step->element, element);
        const Mapping *mapping = migration_find(moving->plan, step->element);
        const Node *node = is_own ? walk->node : target_of(moving, step->element);
        bool is_renewed = mapping != NULL && mapping->updates_trigger && step->phase == PHASE_WAITING &&
                          step->role >= ROLE_MESSAGE && step->stage == STAGE_REST;
        if (node != NULL && !is_renewed &&
            (step->role != ROLE_TIMEOUT || node_listens(node, LISTEN_TIMEOUT, step->name))) {
            Entry amendment = step_amendment(step);
            amendment.element = node->id;
            amendment.name = text_equal(step->name, step->element) && step->kind == STEP_WAIT &&
                                     step->role != ROLE_MESSAGE && step->role != ROLE_SIGNAL
                                 ? node->id
                                 : NULL;
            if (!text_equal(step->element, node->id))
                emit(flow->stepping, &amendment);
            continue;
        }
        /* Other subscriptions are made once all the old ones are gone, whose names they may take. */
        bool is_event = node != NULL && (step->role == ROLE_TIMER || (is_own && step->role != ROLE_TIMEOUT));
        withdraw_step(flow->stepping, &(Entry){.type = ENTRY_STEP_CANCELLED, .number = number, .name = step->name});
        flow->at = walk;
        bool is_well = !is_event || catch_event(flow, walk, node);
        flow->at = NULL;
        if (!is_well)
            return false;
    }
}

static bool move_children(Moving *moving, int64_t parent, const Walk *scope);

static bool move_token(Moving *moving, const Token *token, Walk scope)
{
    Flow *flow = moving->flow;
    bool is_path = token->kind == TOKEN_PATH;
    const Node *node = is_path ? target_of(moving, token->element) : compensable_target(moving, token);
    if (node == NULL) {
        if (!move_children(moving, token->number, &scope))
            return false;
        flow->forbids_tasks = false;
        bool is_well = cancel_token(flow, token, ACTIVITY_CANCELLED);
        flow->forbids_tasks = true;
        return is_well;
    }
    if (!reach_parent(moving, &scope, node, (TokenKind)token->kind))
        return false;
    g_autoptr(Text) element = text_ref(token->element);
    const Step *first = record_token_step(flow->record, token->number, 0);
    const SequenceFlow *taken = first != NULL && first->stage > STAGE_DEPART ? match_flow(node, token->via) : NULL;
    Text *via = taken != NULL ? taken->id : !is_path && token->via != NULL ? node->compensator->id : NULL;
    FLOW_EMIT(flow, ENTRY_TOKEN_MIGRATED, .token = token->number, .parent = scope.token, .element = node->id,
              .via = via, .definition = moving->target->id);
    Walk walk;
    if (!flow_walk(flow, token, STAGE_REST, &walk) || !move_steps(moving, &walk, element) ||
        !move_children(moving, token->number, &walk))
        return false;
    if (!is_path || token->visit == 0)
        return true;
    gateway_note_move(flow, &walk);
    return add_catchers(moving, &walk, model_node(moving->source->model, element)) &&
           (node->kind != NODE_USER_TASK || user_task_set_timeouts(flow, &walk));
}

static bool move_children(Moving *moving, int64_t parent, const Walk *scope)
{
    const Record *record = moving->flow->record;
    g_autoptr(GPtrArray) children = g_ptr_array_new();
    for (int is_compensable = 0; is_compensable < 2; is_compensable++) {
        for (Token *child = record_child(record, parent, is_compensable, 0);
             child != NULL && child->kind != TOKEN_PROCESS;
             child = record_child(record, parent, is_compensable, child->number))
            g_ptr_array_add(children, child);
    }
    for (guint i = 0; i < children->len; i++) {
        if (!move_token(moving, children->pdata[i], *scope))
            return false;
    }
    return true;
}

static bool refuse(Moving *moving, const Token *process)
{
    Migration *plan = moving->plan;
    InstanceId run = record_id(moving->flow->record);
    const Obstacle *first = &g_array_index(moving->obstacles, Obstacle, 0);
    if (plan->obstacles == NULL) {
        plan->refused = run;
        plan->refused_process = process->number;
        plan->obstacles = g_array_ref(moving->obstacles);
    }
    return fail(moving->flow->error, PAWL_ERROR_INVALID, "Cannot migrate process instance '%s'. At %s: %s",
                place_format(&run, (Place){.token = process->number}).text,
                first->element == NULL ? "its start" : first->element->data, first->reason);
}

bool migration_apply(Flow *flow, const Token *process)
{
    Migration *plan = flow->action->migration;
    g_autoptr(GArray) obstacles = obstacles_new();
    g_autoptr(GHashTable) added = text_table_new(NULL);
    Moving moving = {flow,
                     plan,
                     catalog_definition(flow->catalog, plan->source),
                     catalog_definition(flow->catalog, plan->target),
                     obstacles,
                     added};
    if (moving.source == NULL || moving.target == NULL)
        return fail(flow->error, PAWL_ERROR_INVALID, "a definition of the plan has been deleted");
    if (!check_not_retiring(flow->stepping, moving.target, PAWL_ERROR_INVALID, flow->error))
        return false;
    if (!text_equal(process->definition, plan->source))
        return fail(flow->error, PAWL_ERROR_INVALID,
                    "The process instance cannot be migrated. Its process definition '%s' does not match the source "
                    "process definition '%s'",
                    process->definition->data, plan->source->data);
    if (find_obstacles(&moving, process))
        return refuse(&moving, process);
    FLOW_EMIT(flow, ENTRY_TOKEN_MIGRATED, .token = process->number, .definition = plan->target,
              .version = moving.target->version_name, .name = moving.target->key);
    Walk root;
    flow->forbids_tasks = true;
    bool is_well = flow_walk(flow, process, STAGE_REST, &root) &&
                   flow_set_all(flow, flow_scopes(flow, &root), false, flow->action->variables) &&
                   move_steps(&moving, &root, NULL) && move_children(&moving, process->number, &root) &&
                   add_catchers(&moving, &root, &moving.source->model->root);
    flow->forbids_tasks = false;
    return is_well;
}

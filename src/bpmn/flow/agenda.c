/* A transaction, and the loop that moves its tokens. */
#include "bpmn/flow/flow.h"
#include "core/undo.h"

/* Cost is counted in elements entered, tokens and steps made, and scripts' units. Past the first figure the flow looks
 * for loops: many tokens of one scope at one element, or one token that is back there after costly rounds. */
#define COST_WATCHED 30000
#define STEP_COST 3
#define REPEATS_MAX 200
#define ROUNDS_COST_MAX 100000

typedef struct {
    int64_t count;
    int64_t first_cost;
} Visits;

static void walk_clear(void *walk)
{
    text_unref(((Walk *)walk)->route);
}

bool flow_walk(Flow *flow, const Token *token, Stage stage, Walk *walk)
{
    *walk = (Walk){.token = token->number,
                   .visit = token->visit,
                   .stage = stage,
                   .definition = catalog_definition(flow->catalog, token->definition),
                   .node = token_node(flow->catalog, token),
                   .route = token->via};
    if (walk->node != NULL)
        return true;
    flow_fail(flow, "the process definition %s is no longer deployed", token->definition->data);
    return false;
}

void flow_push(Flow *flow, const Walk *walk)
{
    text_ref(walk->route);
    g_array_append_vals(flow->agenda, walk, 1);
}

bool flow_resume(Flow *flow, const Token *token, Stage stage, guint cursor)
{
    Walk walk;
    if (!flow_walk(flow, token, stage, &walk))
        return false;
    walk.cursor = cursor;
    flow_push(flow, &walk);
    return true;
}

Walk flow_spawn(Flow *flow, const Walk *parent, const Node *node)
{
    Walk walk = {.token = flow->record->run.last_token + 1,
                 .stage = STAGE_ARRIVE,
                 .definition = parent->definition,
                 .node = node};
    flow->scope.cost++;
    FLOW_EMIT(flow, ENTRY_TOKEN_PLACED, .token = walk.token, .parent = parent->token, .element = node->id);
    return walk;
}

int64_t flow_add_step(Flow *flow, const Walk *walk, Entry entry)
{
    entry.step = flow->record->run.last_step + 1;
    entry.token = walk->token;
    flow->scope.cost += STEP_COST;
    entry.element = entry.element != NULL ? entry.element : walk->node->id;
    emit(flow->stepping, &entry);
    return entry.step;
}

int64_t flow_wait(Flow *flow, Walk *walk, Entry entry)
{
    const Token *token = walk_token(flow, walk);
    Text *element = token->kind == TOKEN_PROCESS ? NULL : walk->node->id;
    if (!text_equal(token->element, element) || !text_equal(token->via, walk->route))
        FLOW_EMIT(flow, ENTRY_TOKEN_PLACED, .token = walk->token, .element = element, .via = walk->route);
    entry.stage = walk->stage;
    entry.cursor = walk->cursor;
    walk->stage = STAGE_REST;
    return flow_add_step(flow, walk, entry);
}

void flow_fault(Flow *flow, Walk *walk, const char *kind, Text *message, Text *detail)
{
    Entry entry = {.type = ENTRY_WAIT_STARTED, .role = ROLE_FAULT, .name = walk->node->id, .detail = detail};
    int64_t step = flow_wait(flow, walk, entry);
    FLOW_EMIT(flow, ENTRY_DELIVERY_FAILED, .step = step, .name = entry.name, .incident.message = message);
    raise_incident(flow->stepping, record_step(flow->record, step), kind, (Incident){.message = message});
}

void flow_close_step(Flow *flow, const Step *step)
{
    abort_task(flow->stepping, step, "cancelled");
    if (step->outcome == OUTCOME_NONE) {
        bool is_task = step->kind == STEP_TASK || step->role == ROLE_USER;
        FLOW_EMIT(flow,
                  is_task             ? ENTRY_TASK_COMPLETED
                  : step_is_job(step) ? ENTRY_TIMER_FIRED
                                      : ENTRY_EVENT_MATCHED,
                  .step = step->number, .name = step->name, .attempt = step->attempt);
    }
    FLOW_EMIT(flow, ENTRY_DELIVERED, .step = step->number);
}

static const Visits *count_visit(Flow *flow, char kind, int64_t token, const Node *node)
{
    if (flow->repeats == NULL)
        flow->repeats = text_table_new(g_free);
    g_autoptr(Text) place = text_printf("%c%" PRId64 " %s", kind, token, node->id->data);
    Visits *visits = g_hash_table_lookup(flow->repeats, place);
    if (visits == NULL) {
        visits = g_memdup2(&(Visits){0, flow->scope.cost}, sizeof *visits);
        g_hash_table_insert(flow->repeats, text_ref(place), visits);
    }
    visits->count++;
    return visits;
}

bool flow_afford(Flow *flow, size_t bytes)
{
    flow->written += MIN(bytes, WRITTEN_BYTES_MAX + 1);
    if (flow->written > WRITTEN_BYTES_MAX)
        return flow_fail(flow, "more than %zu MiB of variables and tasks are written without a wait",
                         WRITTEN_BYTES_MAX / MIB);
    return scope_check_cost(&flow->scope, flow->error);
}

bool flow_is_looping(Flow *flow, const Walk *walk)
{
    if (++flow->scope.cost < COST_WATCHED || walk->node->parent->kind == NODE_MULTI_INSTANCE)
        return false;
    /* A wide join is entered once by each of its flows. */
    return count_visit(flow, 's', walk_token(flow, walk)->parent, walk->node)->count >
               MAX(REPEATS_MAX, count_of(walk->node->incoming)) ||
           flow->scope.cost - count_visit(flow, 't', walk->token, walk->node)->first_cost > ROUNDS_COST_MAX;
}

/* A unit may have stopped to wait for a worker, or with a BPMN error. Neither is a failure. */
static bool recover(Flow *flow, Walk *walk)
{
    if (flow->call_out.name != NULL) {
        g_clear_error(flow->error);
        return work_call_out(flow, walk);
    }
    g_autoptr(Text) code = g_steal_pointer(&flow->scope.thrown_code);
    g_autoptr(Text) message = g_steal_pointer(&flow->scope.thrown_message);
    if (code == NULL || walk_token(flow, walk) == NULL) {
        if ((*flow->error)->code == PAWL_ERROR_PROCESS)
            g_prefix_error(flow->error, "At %s in %s: ", walk->node->id->data, walk->definition->key->data);
        return false;
    }
    g_clear_error(flow->error);
    work_forget_answers(flow, walk->token);
    return throw_error(flow, walk, code, message);
}

/* What a process starts with is heard of only once its own conditions have been tried. */
static bool hears_changes(const Walk *walk)
{
    Stage stage = walk->stage;
    return stage == STAGE_ARRIVE || (stage == STAGE_STARTED && walk->node->kind != NODE_PROCESS) ||
           stage == STAGE_LEAVE || stage == STAGE_DEPARTED || stage == STAGE_COMPLETE_LISTENERS;
}

static bool follow(Flow *flow, Walk *walk)
{
    for (const Token *token;
         walk->stage != STAGE_REST && (token = walk_token(flow, walk)) != NULL && token->visit == walk->visit;) {
        if (array_size(flow->changes) > 0 && hears_changes(walk)) {
            if (!conditions_dispatch(flow, walk->stage == STAGE_STARTED ? walk->token : 0))
                return false;
            continue;
        }
        if (flow->scope.cost > COST_MAX || flow->written > WRITTEN_BYTES_MAX)
            return flow_fail(flow, "%s does too much at %s without a wait. Make an activity there asynchronous",
                             walk->definition->key->data, walk->node->id->data);
        flow->at = walk;
        flow->calls = 0;
        if (!stage_perform(flow, walk)) {
            if (!recover(flow, walk))
                return false;
        } else if (flow->calls > 0) {
            work_forget_answers(flow, walk->token);
        }
    }
    return true;
}

bool flow_run(Flow *flow)
{
    for (bool is_well = true; is_well;) {
        if (flow->agenda->len > 0) {
            Walk *last = &g_array_index(flow->agenda, Walk, flow->agenda->len - 1);
            Walk walk = *last;
            last->route = NULL;
            g_array_set_size(flow->agenda, flow->agenda->len - 1);
            is_well = follow(flow, &walk);
            walk_clear(&walk);
            flow->at = NULL;
        } else if (array_size(flow->changes) > 0) {
            is_well = conditions_dispatch(flow, 0);
        } else if (flow->scopes_to_join != NULL) {
            is_well = gateway_check_joins(flow);
        } else {
            return true;
        }
    }
    return false;
}

static Value *find_variable(Scope *scope, const char *name)
{
    Flow *flow = (Flow *)scope;
    Value *value = flow_find(flow, name);
    flow->has_missed |= value == NULL;
    return value;
}

static void flow_clear(Flow *flow)
{
    g_array_unref(flow->agenda);
    text_unref(flow->scope.thrown_code);
    text_unref(flow->scope.thrown_message);
    text_unref(flow->call_out.name);
    g_clear_pointer(&flow->call_out.inputs, g_array_unref);
    g_clear_pointer(&flow->transients, g_tree_unref);
    g_clear_pointer(&flow->changes, g_array_unref);
    g_clear_pointer(&flow->repeats, g_hash_table_unref);
    g_clear_pointer(&flow->scopes_to_join, g_hash_table_unref);
}

/* Paths that fork in a loop with a wait in it would otherwise multiply until memory ends. */
static bool check_growth(Flow *flow, int tokens_before)
{
    int tokens = tree_size(flow->record->tokens.all);
    return tokens <= MAX(tokens_before, TOKENS_MAX) ||
           flow_fail(flow, "a process instance and those that it calls may have at most %d tokens at once", TOKENS_MAX);
}

bool flow_transact(Stepping *stepping, Action *action, bool (*begin)(Flow *flow, void *data), void *data, int64_t *cost,
                   GError **error)
{
    Flow flow = {
        .scope = {.find = find_variable, .ask = flow_ask, .call_bean = flow_call_bean, .now = stepping->now},
        .stepping = stepping,
        .record = stepping->record,
        .catalog = ((const Knowledge *)stepping->surroundings->knowledge)->catalog,
        .action = action,
        .error = error,
        .agenda = g_array_sized_new(FALSE, FALSE, sizeof(Walk), 4),
        .depth = action == NULL ? 0 : action->depth,
    };
    g_array_set_clear_func(flow.agenda, walk_clear);
    Effects *effects = stepping->effects;
    guint queued = effects->queued->len;
    guint aborts = effects->aborts->len;
    bool had_finished = effects->finished;
    int tokens = tree_size(flow.record->tokens.all);
    Undo undo;
    record_mark(flow.record, &undo);

    bool is_well = begin(&flow, data) && flow_run(&flow) && check_growth(&flow, tokens);
    if (is_well && action != NULL && !action->has_ended)
        process_report(&flow);
    if (is_well && (action == NULL || !action->is_rehearsal)) {
        record_keep(flow.record);
    } else {
        record_roll_back(flow.record);
        g_array_set_size(effects->queued, queued);
        g_array_set_size(effects->aborts, aborts);
        effects->finished = had_finished;
    }
    if (cost != NULL)
        *cost += flow.scope.cost + 1;
    flow_clear(&flow);
    return is_well;
}

/* Which flows leave an element, and when a join lets its tokens go. */
#include "bpmn/flow/flow.h"
#include "core/seats.h"

#define LOOKS_PER_COST 8

bool choose_flows(Flow *flow, Walk *walk)
{
    const Node *node = walk->node;
    const SequenceFlow *first = NULL;
    g_autoptr(GString) ids = NULL;
    for (guint i = 0; i < count_of(node->outgoing) && (first == NULL || node->kind != NODE_EXCLUSIVE); i++) {
        const SequenceFlow *candidate = node->outgoing->pdata[i];
        bool is_taken = node->kind == NODE_PARALLEL || candidate != node->default_flow;
        if (is_taken && node->kind != NODE_PARALLEL && candidate->condition != NULL &&
            !flow_condition(flow, candidate->condition, &is_taken))
            return false;
        if (is_taken && first != NULL)
            ids = g_string_append(g_string_append(ids != NULL ? ids : g_string_new(first->id->data), SEPARATOR),
                                  candidate->id->data);
        else if (is_taken)
            first = candidate;
    }
    first = first != NULL ? first : node->default_flow;
    bool is_gateway = node->kind == NODE_EXCLUSIVE || node->kind == NODE_INCLUSIVE;
    if (first == NULL && is_gateway)
        return flow_fail(flow,
                         "ENGINE-02004 No outgoing sequence flow for the element with id '%s' could be selected for "
                         "continuing the process.",
                         node->id->data);
    if (first == NULL && node->outgoing != NULL)
        return flow_fail(
            flow,
            "No conditional sequence flow leaving the Flow Node '%s' could be selected for continuing the process.",
            node->id->data);
    text_unref(walk->route);
    walk->route = ids != NULL ? text_new(ids->str, ids->len) : first != NULL ? text_ref(first->id) : NULL;
    return true;
}

/* The next token past the number `after` that has entered the gateway. */
static const Token *next_at(const Flow *flow, int64_t scope, const Node *gateway, int64_t after)
{
    const Token *token = seats_next(flow->record, scope, gateway->id, after);
    return token != NULL && text_equal(token_seat(token), gateway->id) ? token : NULL;
}

static bool is_busy(const Flow *flow, const Token *token)
{
    return record_token_step(flow->record, token->number, 0) != NULL;
}

/* Whether sequence flows lead from `start` to the gateway. None does from the elements in `passed`, which it adds to.
 * It goes breadth first, since a join is mostly near. */
static bool leads_to(const Node *start, const Node *gateway, GHashTable *passed)
{
    if (start == NULL || start == gateway || !g_hash_table_add(passed, (void *)start))
        return start == gateway;
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    g_ptr_array_add(open, (void *)start);
    for (guint next = 0; next < open->len; next++) {
        const Node *node = open->pdata[next];
        for (guint i = 0; i < count_of(node->outgoing); i++) {
            void *target = (void *)((const SequenceFlow *)node->outgoing->pdata[i])->target;
            if (target == gateway)
                return true;
            if (g_hash_table_add(passed, target))
                g_ptr_array_add(open, target);
        }
    }
    return false;
}

/* Whether a token that has not entered the gateway may still get there. One stands for all that are in its element. */
static bool may_still_come(Flow *flow, const Walk *walk, int64_t scope)
{
    g_autoptr(GHashTable) passed = g_hash_table_new(NULL, NULL);
    const Model *model = walk->definition->model;
    bool may_come = false;
    int64_t looks = 0;
    for (const Token *other = seats_next(flow->record, scope, NULL, 0); other != NULL && !may_come; looks++) {
        const Text *seat = token_seat(other);
        const SequenceFlow *via =
            seat == NULL && other->via != NULL ? g_hash_table_lookup(model->flows, other->via) : NULL;
        may_come = !text_equal(seat, walk->node->id) &&
                   leads_to(via != NULL ? via->target : model_node(model, other->element), walk->node, passed);
        other = seats_next(flow->record, scope, seat, seat == NULL ? other->number : INT64_MAX);
    }
    /* It can pass with one token, so a loop through it may look at ever more of them. */
    flow->scope.cost += looks / LOOKS_PER_COST;
    return may_come;
}

/* Adds up to `most` other tokens that wait at the gateway. Returns whether it has passed one that is still busy there.
 */
static bool find_waiting(const Flow *flow, const Walk *walk, int64_t scope, guint most, GPtrArray *others)
{
    bool has_busy = false;
    for (const Token *other = next_at(flow, scope, walk->node, 0); other != NULL && others->len < most;
         other = next_at(flow, scope, walk->node, other->number)) {
        if (is_busy(flow, other))
            has_busy = true;
        else if (other->number != walk->token)
            g_ptr_array_add(others, (void *)other);
    }
    return has_busy;
}

bool gateway_join(Flow *flow, Walk *walk)
{
    guint needed = count_of(walk->node->incoming);
    if (needed <= 1)
        return walk_to(walk, STAGE_LEAVE);
    int64_t scope = walk_token(flow, walk)->parent;
    bool is_parallel = walk->node->kind == NODE_PARALLEL;
    /* Only the last to come goes through those that wait. */
    bool are_too_few = seats_count(flow->record, scope, walk->node->id) < needed;
    if (are_too_few && (is_parallel || may_still_come(flow, walk, scope)))
        return walk_to(walk, STAGE_REST);
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    bool has_busy = find_waiting(flow, walk, scope, needed - 1, others);
    if (others->len + 1 < needed && (is_parallel || has_busy))
        return walk_to(walk, STAGE_REST);
    for (guint i = 0; i < others->len; i++) {
        if (!cancel_token(flow, others->pdata[i], ACTIVITY_COMPLETED))
            return false;
    }
    /* What was local to one of the paths ends with them all. */
    if (others->len > 0)
        flow_clear_scope(flow, walk_token(flow, walk), walk->token);
    return walk_to(walk, STAGE_LEAVE);
}

void gateway_note_move(Flow *flow, const Walk *walk)
{
    if (walk->definition->model->inclusive_joins == NULL || walk->node->parent == NULL ||
        !node_has_flow(walk->node->parent))
        return;
    if (flow->scopes_to_join == NULL)
        flow->scopes_to_join = g_hash_table_new(NULL, NULL);
    g_hash_table_add(flow->scopes_to_join, GINT_TO_POINTER(walk_token(flow, walk)->parent));
}

static int compare_tokens(gconstpointer a, gconstpointer b)
{
    return COMPARE((*(const Token *const *)a)->number, (*(const Token *const *)b)->number);
}

/* The first token that waits at each inclusive join. The joins and the seats skip each other's gaps, so many of the one
 * cost nothing while there are few of the other. */
static GPtrArray *find_first_waiting(const Flow *flow, int64_t scope)
{
    GPtrArray *firsts = g_ptr_array_new();
    const Token *token = seats_next(flow->record, scope, NULL, INT64_MAX);
    const Definition *definition = token == NULL ? NULL : catalog_definition(flow->catalog, token->definition);
    GTree *joins = definition == NULL ? NULL : definition->model->inclusive_joins;
    for (GTreeNode *next; joins != NULL && token != NULL && (next = g_tree_lower_bound(joins, token->element));) {
        const Node *join = g_tree_node_value(next);
        token = next_at(flow, scope, join, 0);
        while (token != NULL && is_busy(flow, token))
            token = next_at(flow, scope, join, token->number);
        if (token != NULL)
            g_ptr_array_add(firsts, (void *)token);
        token = seats_next(flow->record, scope, join->id, INT64_MAX);
    }
    g_ptr_array_sort(firsts, compare_tokens);
    return firsts;
}

bool gateway_check_joins(Flow *flow)
{
    g_autoptr(GHashTable) scopes = g_steal_pointer(&flow->scopes_to_join);
    FOR_EACH_KEY (void, scope, scopes) {
        g_autoptr(GPtrArray) firsts = find_first_waiting(flow, GPOINTER_TO_INT(scope));
        for (guint i = 0; i < firsts->len; i++) {
            if (!flow_resume(flow, firsts->pdata[i], STAGE_EXECUTE, 0))
                return false;
        }
    }
    return true;
}

/* Which flows leave an element, and when a join lets its tokens go. */
#include "bpmn/flow/flow.h"

#define TOKENS_PER_COST 32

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

static bool waits_at(const Flow *flow, const Token *token, const Node *gateway)
{
    return token->visit != 0 && text_equal(token->element, gateway->id) &&
           record_token_step(flow->record, token->number, 0) == NULL;
}

/* The elements from which sequence flows lead to the gateway. */
static GHashTable *find_upstream(const Node *gateway)
{
    GHashTable *upstream = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    g_hash_table_add(upstream, (void *)gateway);
    g_ptr_array_add(open, (void *)gateway);
    while (open->len > 0) {
        const Node *node = g_ptr_array_steal_index_fast(open, open->len - 1);
        for (guint i = 0; i < count_of(node->incoming); i++) {
            void *source = (void *)((const SequenceFlow *)node->incoming->pdata[i])->source;
            if (g_hash_table_add(upstream, source))
                g_ptr_array_add(open, source);
        }
    }
    return upstream;
}

static bool may_still_come(const Flow *flow, const Walk *walk, int64_t scope)
{
    g_autoptr(GHashTable) upstream = NULL;
    const Model *model = walk->definition->model;
    FOR_EACH_CHILD_TOKEN (other, flow->record, scope) {
        if (waits_at(flow, other, walk->node))
            continue;
        upstream = upstream != NULL ? upstream : find_upstream(walk->node);
        const SequenceFlow *via =
            other->visit == 0 && other->via != NULL ? g_hash_table_lookup(model->flows, other->via) : NULL;
        if (g_hash_table_contains(upstream, via != NULL ? via->target : model_node(model, other->element)))
            return true;
    }
    return false;
}

bool gateway_join(Flow *flow, Walk *walk)
{
    guint needed = count_of(walk->node->incoming);
    if (needed <= 1)
        return walk_to(walk, STAGE_LEAVE);
    int64_t scope = walk_token(flow, walk)->parent;
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    int64_t scanned = 0;
    FOR_EACH_CHILD_TOKEN (other, flow->record, scope) {
        scanned++;
        if (other->number != walk->token && others->len + 1 < needed && waits_at(flow, other, walk->node))
            g_ptr_array_add(others, (void *)other);
    }
    /* It can pass with one token, so a loop through it may look at ever more of them. */
    if (walk->node->kind == NODE_INCLUSIVE)
        flow->scope.cost += scanned / TOKENS_PER_COST;
    if (others->len + 1 < needed && (walk->node->kind == NODE_PARALLEL || may_still_come(flow, walk, scope)))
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
    if (!walk->definition->model->has_inclusive_joins || walk->node->parent == NULL ||
        !node_has_flow(walk->node->parent))
        return;
    if (flow->scopes_to_join == NULL)
        flow->scopes_to_join = g_hash_table_new(NULL, NULL);
    g_hash_table_add(flow->scopes_to_join, GINT_TO_POINTER(walk_token(flow, walk)->parent));
}

bool gateway_check_joins(Flow *flow)
{
    g_autoptr(GHashTable) scopes = g_steal_pointer(&flow->scopes_to_join);
    g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
    GHashTableIter iterator;
    void *scope;
    g_hash_table_iter_init(&iterator, scopes);
    while (g_hash_table_iter_next(&iterator, &scope, NULL)) {
        g_hash_table_remove_all(tried);
        FOR_EACH_CHILD_TOKEN (token, flow->record, GPOINTER_TO_INT(scope)) {
            const Node *node = token_node(flow->catalog, token);
            if (node != NULL && node->kind == NODE_INCLUSIVE && waits_at(flow, token, node) &&
                g_hash_table_add(tried, (void *)node) && !flow_resume(flow, token, STAGE_EXECUTE, 0))
                return false;
        }
    }
    return true;
}

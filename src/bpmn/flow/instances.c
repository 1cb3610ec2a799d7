/* Multi-instance activities. The body's visit has the counts. Each parallel instance has its counter and its element in
 * its own token's scope, and a sequential one in the body's. */
#include "bpmn/flow/flow.h"

#define TOTAL "nrOfInstances"
#define ACTIVE "nrOfActiveInstances"
#define COMPLETED "nrOfCompletedInstances"
#define COUNTER "loopCounter"

static bool put_count(Flow *flow, const Token *token, int64_t scope, const char *name, int64_t count)
{
    g_autoptr(Text) text = text_from(name);
    g_autoptr(Value) value = value_whole(VALUE_INTEGER, count);
    return flow_put(flow, token, scope, text, value);
}

static int64_t read_count(const Flow *flow, const Token *body, const char *name)
{
    Variable *variable = record_variable(flow->record, body->visit, name);
    const Value *value = variable == NULL ? NULL : variable_value(variable);
    return value != NULL && value_is_whole(value) ? CLAMP(value_as_whole(value), 0, INT32_MAX - 1) : 0;
}

static bool add_to_count(Flow *flow, const Token *body, const char *name, int64_t amount)
{
    return put_count(flow, body, body->visit, name, read_count(flow, body, name) + amount);
}

/* Leaves `*collection` NULL if the loop has none. */
static bool find_collection(Flow *flow, const Loop *loop, Value **collection)
{
    if (loop->collection == NULL && loop->collection_variable == NULL)
        return true;
    *collection = loop->collection != NULL ? flow_evaluate(flow, loop->collection)
                                           : flow_find(flow, loop->collection_variable->data);
    if (*collection != NULL && value_items(*collection) != NULL)
        return true;
    if (loop->collection == NULL)
        return flow_fail(flow, "Variable '%s' is not of the expected type 'Collection'",
                         loop->collection_variable->data);
    return *collection != NULL &&
           flow_fail(flow, "Expression '%s' didn't resolve to type 'Collection'", formula_source(loop->collection));
}

static bool spawn_instance(Flow *flow, const Walk *body, int64_t index, const Value *collection, Walk *instance)
{
    const Loop *loop = &body->node->loop;
    *instance = flow_spawn(flow, body, body->node->start);
    const Token *owner = walk_token(flow, loop->is_sequential ? body : instance);
    int64_t scope = loop->is_sequential ? body->visit : instance->token;
    if (!put_count(flow, owner, scope, COUNTER, index))
        return false;
    if (collection == NULL || loop->element_variable == NULL)
        return true;
    const GPtrArray *items = value_items(collection);
    if (index >= items->len)
        return flow_fail(flow, "the collection has %u elements, and instance %" PRId64 " needs one", items->len,
                         index + 1);
    return flow_put(flow, owner, scope, loop->element_variable, items->pdata[index]);
}

bool instances_start(Flow *flow, Walk *body)
{
    const Loop *loop = &body->node->loop;
    g_autoptr(Value) collection = NULL;
    if ((loop->cardinality == NULL || loop->element_variable != NULL) && !find_collection(flow, loop, &collection))
        return false;
    int64_t total = collection == NULL ? 0 : value_items(collection)->len;
    if (!flow_integer(flow, loop->cardinality, "loopCardinality", &total))
        return false;
    if (total < 0 || total > LOOP_INSTANCES_MAX)
        return flow_fail(flow, "Invalid number of 'instances': %" PRId64 " is not from 0 to %d", total,
                         LOOP_INSTANCES_MAX);
    if (total == 0)
        return walk_to(body, STAGE_LEAVE);
    const Token *token = walk_token(flow, body);
    int64_t active = loop->is_sequential ? 1 : total;
    if (!put_count(flow, token, body->visit, TOTAL, total) || !put_count(flow, token, body->visit, COMPLETED, 0) ||
        !put_count(flow, token, body->visit, ACTIVE, active))
        return false;
    Walk instance;
    for (int64_t i = 0; i < active; i++) {
        if (!spawn_instance(flow, body, i, collection, &instance))
            return false;
    }
    for (int64_t i = 0; i < active; i++, instance.token--)
        flow_push(flow, &instance);
    return walk_to(body, STAGE_REST);
}

bool instances_next(Flow *flow, Walk *body)
{
    g_autoptr(Value) collection = NULL;
    Walk instance;
    if ((body->node->loop.element_variable != NULL && !find_collection(flow, &body->node->loop, &collection)) ||
        !spawn_instance(flow, body, read_count(flow, walk_token(flow, body), COUNTER) + 1, collection, &instance))
        return false;
    flow_push(flow, &instance);
    return walk_to(body, STAGE_REST);
}

static const Token *body_of(const Flow *flow, const Walk *instance)
{
    return record_token(flow->record, walk_token(flow, instance)->parent);
}

bool instances_count(Flow *flow, Walk *walk)
{
    const Token *body = body_of(flow, walk);
    return add_to_count(flow, body, COMPLETED, 1) &&
           (walk->node->parent->loop.is_sequential || add_to_count(flow, body, ACTIVE, -1)) &&
           walk_to(walk, STAGE_FINISH);
}

bool instances_finish(Flow *flow, Walk *walk)
{
    const Loop *loop = &walk->node->parent->loop;
    const Token *body = body_of(flow, walk);
    bool is_complete = loop->is_sequential && read_count(flow, body, COUNTER) + 1 >= read_count(flow, body, TOTAL);
    if (!is_complete && loop->completion != NULL && !flow_condition(flow, loop->completion, &is_complete))
        return false;
    FLOW_EMIT(flow, ENTRY_TOKEN_ENDED, .token = walk->token);
    if (is_complete && !cancel_children(flow, body->number, 0))
        return false;
    return has_children(flow, body->number) ||
           flow_resume(flow, body, loop->is_sequential && !is_complete ? STAGE_NEXT_INSTANCE : STAGE_LEAVE, 0);
}

bool instances_add(Flow *flow, const Walk *body, Walk *instance)
{
    const Token *token = walk_token(flow, body);
    if (body->node->loop.is_sequential && has_children(flow, body->token))
        return flow_fail(flow, "Concurrent instantiation not possible for activities in scope %s",
                         body->node->id->data);
    int64_t index = read_count(flow, token, TOTAL);
    return add_to_count(flow, token, TOTAL, 1) && (index > 0 || add_to_count(flow, token, COMPLETED, 0)) &&
           add_to_count(flow, token, ACTIVE, 1) && spawn_instance(flow, body, index, NULL, instance);
}

bool instances_withdraw(Flow *flow, const Token *body)
{
    return add_to_count(flow, body, ACTIVE, -1);
}

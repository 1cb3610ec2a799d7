#include "audit.h"

#include "../users/orders.h"
#include "core/all_hints.h"
#include "engine/internal.h"
#include "promises.h"

#include <jansson.h>

#define SAY(...) ((const char *)kept(g_strdup_printf(__VA_ARGS__), g_free))

static bool step_rests(const Step *step)
{
    if (step->phase == PHASE_STUCK)
        return text_is(step->name, BROKEN_TASK) || (text_is(step->incident.kind, "TaskLost") &&
                                                    (text_is(step->name, ONCE_TASK) || step->losses >= LOSSES_MAX));
    if (step->phase != PHASE_WAITING)
        return false;
    if (step->kind != STEP_CHILD)
        return text_is(step->events, ABSENT_EVENT);
    InstanceId child;
    return step->instance != NULL && id_parse(step->instance->data, step->instance->size, &child) &&
           truth_record(&child.address) != NULL && truth_record(&child.address)->run.end == 0;
}

static const char *find_unrest_in_record(const Account *account)
{
    const Record *record = account->record;
    if (tree_size(record->outbox) > 0)
        return SAY("%s has messages to send", address_name(&account->address));
    if (record->kind > RECORD_TASK || record->run.ordinal == 0 || record->run.end != 0)
        return NULL;
    if (tree_size(record->steps) == 0)
        return SAY("%s has neither a wait nor an incident", address_name(&account->address));
    FOR_EACH_NODE (node, record->steps) {
        const Step *step = g_tree_node_value(node);
        if (!step_rests(step))
            return SAY("step %" PRId64 " of %s is in phase %" PRId64, step->number, address_name(&account->address),
                       step->phase);
    }
    return NULL;
}

static const char *find_unrest_in_node(const Server *node)
{
    if (!node_serves(node) || !engine_status(node->engine).is_ready)
        return SAY("node %" PRId64 " is not ready", node->id);
    const Engine *engine = node->engine;
    FOR_EACH_VALUE (Slot, slot, engine->cache.slots) {
        if (slot->shelf == NULL)
            return SAY("node %" PRId64 " cannot let go of %s", node->id, address_name(&slot->address));
    }
    if (g_hash_table_size(engine->couriers) + engine->wakings.length > 0)
        return SAY("node %" PRId64 " keeps a courier or a wake", node->id);
    return NULL;
}

const char *audit_find_unrest(void)
{
    const char *unrest = NULL;
    FOR_EACH_NODE (node, truth_accounts())
        unrest = unrest != NULL ? unrest : find_unrest_in_record(g_tree_node_value(node));
    unrest = unrest != NULL ? unrest : clients_find_unfinished();
    for (int place = 0; place < nodes.count && unrest == NULL; place++)
        unrest = find_unrest_in_node(nodes.at[place]);
    return unrest;
}

/* By arithmetic alone, with no history and no replay. */
static int64_t expected_sum(const Program *program, int64_t order)
{
    int64_t sum = 0;
    int64_t step = 0;
    for (const Line *line = program->lines; line->verb != DO_END; line++) {
        step += line->verb != DO_JOIN;
        sum += line->verb == DO_TASK    ? task_value(order, step)
               : line->verb == DO_AWAIT ? order
               : line->verb == DO_CHILD ? expected_sum(program_named(line->name), order)
                                        : 0;
    }
    return sum;
}

static bool has_right_result(const Order *order, const Text *result)
{
    if (!text_is(order->workflow, MODEL))
        return number_in(result) == (order->is_task
                                         ? task_value(order->number, 1)
                                         : expected_sum(program_named(order->workflow->data), order->number));
    json_int_t n = order->number;
    json_auto_t *expected =
        json_pack("{sI sI sI sI sI}", "order", n, EXTERNAL_TASK, n, "bill", n, "deposit", n, "balance", n);
    json_auto_t *actual = json_loads(result->data, 0, NULL);
    return json_equal(expected, actual);
}

static void audit_order(const Order *order)
{
    const Run *run = &truth_record(&order->address)->run;
    bool is_stopped = run->end == STATE_CANCELLED || run->end == STATE_KILLED;
    REQUIRE(run->end == 0 || (is_stopped && order->may_be_stopped) ||
                (run->end == STATE_COMPLETED && has_right_result(order, run->result)),
            "order %" PRId64 " is %s with the result %s", order->number, state_name(run->end),
            run->result == NULL ? "none" : run->result->data);
}

static void audit_sent_events(const Account *sender)
{
    FOR_EACH_OF_HISTORY (entry, sender) {
        if (entry->type == ENTRY_EVENT_SENT)
            check_event((Address[]){address_of_key(world.space, entry->target, entry->key)}, entry->value);
    }
}

static Text *read_chunk(void *address, ChunkName name)
{
    Text *bytes;
    truth_image()->store.ops->load_chunk(&truth_image()->store, address, name, &bytes, NULL);
    return bytes;
}

/* Returns how many it calls for. */
static guint audit_hints(Account *account)
{
    Write wanted = {.address = account->address};
    const Row *row = g_tree_lookup(truth_image()->rows, &account->address);
    if (row->revision == 0)
        return 0;
    record_change_all_hints(account->record, 1, read_chunk, &account->address, &wanted, true);
    FOR_EACH_IN (Chunk, chunk, row->chunks) {
        if (chunk->name.kind != CHUNK_UNDELIVERABLE)
            continue;
        Hint hint = undeliverable_hint(account->record, chunk);
        write_change_hint(&wanted, &hint, true);
        text_unref(hint.group);
    }
    guint count = array_size(wanted.hints);
    for (guint i = 0; i < count; i++) {
        const Hint *hint = &g_array_index(wanted.hints, HintChange, i).hint;
        REQUIRE(g_tree_lookup(truth_image()->hints, hint) != NULL, "%s lacks its hint in %s",
                address_name(&account->address), hint->group->data);
    }
    write_clear(&wanted);
    return count;
}

void audit_results(void)
{
    for (guint i = 0; i < orders_placed()->len; i++)
        audit_order(orders_placed()->pdata[i]);
    check_accepted_events();
    int hints = 0;
    FOR_EACH_NODE (node, truth_accounts()) {
        audit_sent_events(g_tree_node_value(node));
        hints += (int)audit_hints(g_tree_node_value(node));
    }
    REQUIRE(hints == tree_size(truth_image()->hints), "the store has %d hints, and its records call for %d",
            tree_size(truth_image()->hints), hints);
}

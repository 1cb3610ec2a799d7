#include "orders.h"

#include "../checker/truth.h"
#include "fetcher.h"
#include "programs.h"

#define TASK_ALONE "plain"

static GPtrArray *orders;
static bool has_fetcher;

void orders_prepare(void (*ready)(void))
{
    orders = kept(g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
    has_fetcher = false;
    wish_after(0, KEPT(Wish, .kind = WISH_DEPLOY, .next = KEPT(Wish, .kind = WISH_POLICY, .granted = ready)));
}

const GPtrArray *orders_placed(void)
{
    return orders;
}

static Wish *follow(Wish *wish, WishKind kind, int64_t number)
{
    return wish->next = KEPT(Wish, .kind = kind, .order = wish->order, .number = number);
}

/* Returns the last of its wishes, after which the instance is sure to be there. */
static Wish *place(const char *workflow, int64_t delay)
{
    Order *order = KEPT(Order, .number = orders->len + 1, .workflow = kept_text(workflow));
    g_ptr_array_add(orders, order);
    bool is_model = g_str_equal(workflow, MODEL);
    bool has_inbox = g_str_equal(workflow, "inbox");
    order->is_task = g_str_equal(workflow, TASK_ALONE);
    /* The seed is in the names, so that the partitions differ from run to run. */
    order->start_id = kept(text_printf("order-%u-%u", world.plan.seed, orders->len), (GDestroyNotify)text_unref);
    order->key = is_model || has_inbox || (!order->is_task && one_in(2)) ? order->start_id : NULL;
    order->address = order->key != NULL ? address_of_key(world.space, order->workflow, order->key)
                                        : address_of_command(world.space, order->start_id);
    TRACE("order %u is %s %s", orders->len, workflow, id_format(&(InstanceId){order->address, 1}).text);
    Wish *start = KEPT(Wish, .kind = WISH_START, .order = order, .id = order->start_id);
    wish_after(delay, start);
    /* Some come before the start, and one may be too many. */
    for (int64_t number = has_inbox ? EVENTS_READ + roll(2) : 0; number > 0; number--)
        wish_after(MAX(delay - 200, 0) + roll(SECOND), KEPT(Wish, .kind = WISH_SEND, .order = order, .number = number));
    if (is_model) {
        Wish *deposit = KEPT(Wish, .kind = WISH_CORRELATE, .order = order, .number = 1);
        follow(deposit, WISH_CORRELATE, 2);
        wish_after(delay + roll(SECOND), deposit);
    }
    if (is_model && !has_fetcher)
        fetcher_begin();
    has_fetcher |= is_model;
    return start;
}

void orders_draw(int count, int64_t duration)
{
    static const char *const WORKFLOWS[] = {"chain",   "chain",   "fan",      "fan",      "inbox",
                                            "inbox",   "courier", "queueing", "careful",  "doomed",
                                            "sleeper", MODEL,     MODEL,      TASK_ALONE, "queueing"};
    for (int i = 0; i < count; i++) {
        const char *workflow = one_in(60) ? "heavy" : WORKFLOWS[roll(G_N_ELEMENTS(WORKFLOWS))];
        Wish *last = place(workflow, roll((int)duration));
        if (one_in(6))
            last = follow(follow(last, WISH_PAUSE, 0), WISH_RESUME, 0);
        if (one_in(5))
            last = follow(last, one_in(3) ? WISH_KILL : WISH_CANCEL, 0);
        for (int reads = roll(8); reads > 0; reads--)
            last = follow(last, WISH_READ, 0);
        if (one_in(2))
            follow(last, WISH_RESULT, 0);
    }
}

void orders_script(void)
{
    follow(place("courier", 0), WISH_RESULT, 0);
    follow(place(MODEL, 0), WISH_READ, 0);
    follow(place("queueing", 0), WISH_READ, 0);
    follow(place("sleeper", 0), WISH_CANCEL, 0);
}

void orders_retry_early_calls(void)
{
    for (guint i = 0; i < orders->len; i++) {
        Order *order = orders->pdata[i];
        const Record *record = truth_record(&order->address);
        FOR_EACH_NODE (node, record == NULL ? NULL : record->steps) {
            const Step *step = g_tree_node_value(node);
            if (step->phase == PHASE_STUCK &&
                strstr(step->incident.message->data, "deployed with key 'chain'") != NULL &&
                (order->retry == NULL || order->retry->is_done))
                wish_after(0, order->retry = KEPT(Wish, .kind = WISH_RETRY, .order = order, .number = step->number));
        }
    }
}

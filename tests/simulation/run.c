#include "run.h"

#include "checker/audit.h"
#include "checker/promises.h"
#include "engine/models/catalogs.h"
#include "nodes/roster.h"
#include "stores/disk.h"
#include "storm.h"
#include "users/agents.h"
#include "users/orders.h"

#define LOOK_EVERY 250
/* Longer than any lease, pause and skew together. */
#define CALM_MAX (90 * SECOND)

static int64_t deadline;
static bool has_orders;

/* All nodes die, and a new store is opened on what they have left. */
static void compare_stores(G_GNUC_UNUSED void *unused)
{
    for (int shard = 0; shard < MAX(nodes.shards, 1); shard++) {
        Store *store = nodes.shards == 0 ? disk_open(KEPT(Server, 0)) : roster_take_over(shard);
        truth_compare(store);
        store->ops->close(store);
    }
}

static void finish(void)
{
    audit_results();
    world.is_over = true;
    for (int place = 0; place < nodes.count; place++)
        node_end(nodes.at[place], END_POWER_CUT);
    after(0, compare_stores, NULL);
}

static void await_rest(G_GNUC_UNUSED void *unused)
{
    const char *unrest = !has_orders ? "the set-up has not ended" : world.is_stormy ? "it storms" : audit_find_unrest();
    if (unrest == NULL) {
        finish();
        return;
    }
    deadline = world.is_stormy ? world.now + CALM_MAX : deadline;
    REQUIRE(world.now < deadline, "long after the last fault, %s", unrest);
    orders_retry_early_calls();
    after(LOOK_EVERY, await_rest, NULL);
}

/* A clean exit checkpoints SQLite's log, so its writes are among those that are cut. */
static void restart(G_GNUC_UNUSED void *unused)
{
    node_end(nodes.at[0], END_EXIT);
}

static void hand_over(G_GNUC_UNUSED void *unused)
{
    roster_hand_over(nodes.at[0]);
}

/* A node that is cut off during a deployment learns of it later, and would take a model's name for a workflow's. */
static bool all_know_the_catalog(void)
{
    for (int place = 0; place < nodes.count; place++) {
        Server *node = nodes.at[place];
        if (!node_serves(node) || policy_find(catalog_policies(engine_catalog(node->engine, world.space)), POLICY_TASK,
                                              kept_text(LIMITED_TASK)) == NULL)
            return false;
    }
    return true;
}

static void begin_work(G_GNUC_UNUSED void *unused)
{
    if (!all_know_the_catalog()) {
        after(LOOK_EVERY, begin_work, NULL);
        return;
    }
    has_orders = true;
    agents_begin(world.plan.series != SERIES_NONE ? nodes.count : 1 + roll(AGENTS_MAX));
    if (world.plan.series != SERIES_NONE) {
        orders_script();
        after(700, nodes.shards == 0 ? restart : hand_over, NULL);
        return;
    }
    int64_t duration = 1 + roll(one_in(2) ? 1000 : 4000);
    orders_draw(3 + roll(12), duration);
    storm_begin(duration + SECOND + roll(4000));
}

static void await_knowledge(void)
{
    after(0, begin_work, NULL);
}

static void begin_nodes(void)
{
    Series series = world.plan.series;
    if (series == SERIES_CLUSTER || series == SERIES_TABLES) {
        nodes_begin(2, 1);
    } else if (series != SERIES_NONE || one_in(6)) {
        nodes_begin(1, 0);
    } else {
        int count = 2 + roll(NODES_MAX - 1);
        nodes_begin(count, 1 + roll(SHARDS_MAX));
    }
}

void run_plan(const Plan *plan)
{
    world_begin(plan);
    deadline = CALM_MAX;
    has_orders = false;
    faults_begin();
    truth_begin();
    promises_begin();
    clients_begin();
    begin_nodes();
    orders_prepare(await_knowledge);
    await_rest(NULL);
    world_run();
}

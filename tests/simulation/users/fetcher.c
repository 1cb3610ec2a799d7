#include "fetcher.h"

#include "../checker/promises.h"
#include "clients.h"
#include "engine/work/fetches.h"

#define LOCK_DURATION (2 * SECOND)
#define WAIT (4 * SECOND)

typedef struct {
    Server *node;
    Text *name;
    Worker *worker;
    bool has_tasks;
    bool has_successor;
} Fetch;

static void poll_any_node(void *unused);

static void poll_again(void *data)
{
    Fetch *fetch = data;
    if (!fetch->has_successor)
        after(latency(), poll_any_node, NULL);
    fetch->has_successor = true;
}

static void hang_up(void *fetch)
{
    g_clear_pointer(&((Fetch *)fetch)->worker, worker_close);
}

static void assign(void *data, const Assignment *assignment)
{
    Fetch *fetch = data;
    fetch->has_tasks = true;
    if (fetch->node->is_dead)
        return;
    check_assignment(assignment, fetch->name);
    NOTE(FETCH, "it is an external task");
    check_execution(&assignment->attempt, assignment->name, assignment->input);
    if (!world.is_stormy || !one_in(6))
        wish_after(roll(50), KEPT(Wish, .kind = WISH_COMPLETE, .number = number_in(assignment->input),
                                  .attempt = assignment->attempt, .worker = fetch->name));
}

static void answer_if_done(void *data)
{
    Fetch *fetch = data;
    if (fetch->has_tasks) {
        hang_up(fetch);
        poll_again(fetch);
    }
}

static void begin_fetch(void *data)
{
    static const WorkerOps OPS = {.assign = assign, .settled = answer_if_done};
    Fetch *fetch = data;
    fetch->worker = fetch_new(fetch->node->engine, &OPS, fetch, world.space, fetch->name, NULL);
    node_adopt_worker(fetch->node, &fetch->worker);
    fetch_serve(fetch->worker, kept_text(EXTERNAL_TASK), LOCK_DURATION);
    fetch_start(fetch->worker, 1 + roll(2), false);
    node_after(fetch->node, WAIT, hang_up, fetch);
}

static void poll_any_node(G_GNUC_UNUSED void *unused)
{
    if (world.is_over)
        return;
    Fetch *fetch = KEPT(Fetch, .node = any_node());
    fetch->name = kept_text(one_in(2) ? "packer-1" : "packer-2");
    if (node_serves(fetch->node))
        node_after(fetch->node, latency(), begin_fetch, fetch);
    after(node_serves(fetch->node) ? WAIT : 250, poll_again, fetch);
}

void fetcher_begin(void)
{
    poll_any_node(NULL);
}

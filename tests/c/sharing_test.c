/* Tasks that are started on any node and served by agents and polls on others. */
#include "unit.h"

#include "base/error.h"
#include "core/hints.h"
#include "engine/work/workers.h"
#include "network.h"

#define TASKS 200

typedef struct World World;

typedef struct {
    World *world;
    Engine *engine;
    Worker *worker;
    size_t tasks;
} Taker;

struct World {
    Network network;
    Text *name;
    RecordKind kind;
    Engine *origin; /* If it is set, it takes all starts, and they go to partition 1. */
    Taker agents[NODES_MAX];
    size_t turns; /* That the first node's agent has been offered. */
    int answers;  /* That it gives to each. */
    size_t begun;
    size_t started;
    size_t completed;
    int64_t deadline;
};

typedef struct {
    Request request;
    World *world;
    Taker *taker;
} Call;

static void submit(Call *call)
{
    Engine *engine = call->taker != NULL ? call->taker->engine : call->world->origin;
    engine_submit(engine != NULL ? engine : network_any_engine(&call->world->network), &call->request);
}

/* Like an SDK, it repeats what may or may not have applied. */
static void finish(Request *request)
{
    Call *call = (Call *)request;
    if (request->verdict.error != NULL && error_is_passing(request->verdict.error)) {
        g_clear_error(&request->verdict.error);
        submit(call);
        return;
    }
    call->world->started += call->taker == NULL;
    call->world->completed += call->taker != NULL && request->verdict.error == NULL;
    if (call->taker != NULL && call->taker->worker != NULL)
        worker_add_credit(call->taker->worker, CREDIT_TASKS, 1);
    request_clear(request);
    g_free(call);
}

static void call(World *world, Taker *taker, Command command)
{
    command.id = text_printf("%u.%u", g_rand_int(world->network.dice), g_rand_int(world->network.dice));
    if (taker == NULL)
        command_aim(&command);
    if (taker == NULL && world->origin != NULL)
        command.target.address.bytes[0] = 1;
    submit(g_memdup2(&(Call){{.command = command, .may_repeat = true, .done = finish}, world, taker}, sizeof(Call)));
}

static void start(World *world)
{
    world->begun++;
    call(world, NULL,
         (Command){.kind = COMMAND_START,
                   .record_kind = world->kind,
                   .space = text_ref(world->name),
                   .workflow = text_ref(world->name)});
}

static void complete(void *owner, const Assignment *assignment)
{
    Taker *agent = owner;
    const AttemptId *attempt = &assignment->attempt;
    call(
        agent->world, agent,
        (Command){.kind = COMMAND_COMPLETE, .target = attempt->id, .step = attempt->step, .attempt = attempt->attempt});
}

static GString *describe_turn(G_GNUC_UNUSED void *agent, const Record *record, G_GNUC_UNUSED bool is_live)
{
    InstanceId id = record_id(record);
    return g_string_new_len((const char *)&id, sizeof id);
}

/* Like an SDK, it leaves a turn that has failed for the server to offer again. */
static void finish_turn(Request *request)
{
    Taker *agent = ((Call *)request)->taker;
    if (agent->worker != NULL)
        worker_add_credit(agent->worker, CREDIT_TURNS, 1);
    request_clear(request);
    g_free(request);
}

/* The first node's agent answers each turn with an incident. The others sit on theirs until they leave. */
static void take_turn(void *owner, const GString *description)
{
    Taker *agent = owner;
    if (agent != agent->world->agents)
        return;
    agent->world->turns++;
    for (int i = 0; i < agent->world->answers; i++) {
        Command raise = {.kind = COMMAND_RAISE,
                         .incident = {.kind = text_from("WorkflowError"), .message = text_from("m")}};
        memcpy(&raise.target, description->str, sizeof raise.target);
        Request request = {.command = raise, .worker = worker_id(agent->worker), .done = finish_turn};
        submit(g_memdup2(&(Call){request, agent->world, agent}, sizeof(Call)));
    }
}

static void connect_agent(World *world, int node)
{
    static const WorkerOps OPS = {.assign = complete, .describe_turn = describe_turn, .offer_turn = take_turn};
    Taker *agent = &world->agents[node];
    *agent = (Taker){.world = world, .engine = world->network.nodes[node].engine};
    agent->worker = worker_new(agent->engine, &OPS, agent, world->name, world->name, HOUR);
    worker_serve_task(agent->worker, world->name, NULL);
    if (world->kind == RECORD_WORKFLOW)
        worker_serve_workflow(agent->worker, world->name, world->name);
    worker_add_credit(agent->worker, CREDIT_TASKS, 1);
    worker_add_credit(agent->worker, CREDIT_TURNS, 8);
    worker_start(agent->worker);
}

static void world_init(World *world, int nodes)
{
    *world = (World){.name = text_from("name"),
                     .kind = RECORD_TASK,
                     .answers = 1,
                     .deadline = g_get_monotonic_time() + 60L * G_USEC_PER_SEC};
    network_init(&world->network, nodes);
}

static void world_clear(World *world)
{
    for (int i = 0; i < NODES_MAX; i++)
        g_clear_pointer(&world->agents[i].worker, worker_close);
    network_clear(&world->network);
    text_unref(world->name);
}

static void run(World *world)
{
    assert_true(g_get_monotonic_time() < world->deadline);
    network_run_a_little(&world->network);
}

/* Keeps `population` tasks in the cluster, and returns the bytes that the nodes send for each. */
static size_t measure(int nodes, int agents, size_t population)
{
    World world;
    world_init(&world, nodes);
    for (int i = 0; i < agents; i++)
        connect_agent(&world, i);
    size_t before = 0;
    while (world.completed < 2UL * TASKS) {
        before = world.completed < TASKS / 2 ? world.network.bytes_sent : before;
        while (world.begun < MIN(world.completed + population, 2UL * TASKS))
            start(&world);
        run(&world);
    }
    size_t bytes = world.network.bytes_sent - before;
    world_clear(&world);
    return bytes / (TASKS * 3 / 2);
}

/* A message to every node for each task would double them. Fewer tasks than before are local, which adds a quarter. */
static void the_bytes_for_a_task_hardly_grow_with_the_nodes(G_GNUC_UNUSED void **state)
{
    assert_true(measure(16, 1, 100) < measure(4, 1, 100) * 3 / 2);
    assert_true(measure(16, 16, 16) < measure(4, 4, 4) * 3 / 2);
}

static void complete_all(World *world)
{
    while (world->completed < world->started)
        run(world);
    assert_false(network_has_hints(&world->network, GROUP_TASKS));
}

static void start_some(World *world, size_t count)
{
    for (size_t i = 0; i < count; i++)
        start(world);
    while (world->started < world->begun)
        run(world);
}

/* As when two agents of one node have it. The second answer is refused for the sake of the first, which is lost. */
static void a_turn_that_was_answered_twice_returns_when_the_commit_fails(G_GNUC_UNUSED void **state)
{
    World world;
    world_init(&world, 2);
    world.kind = RECORD_WORKFLOW;
    world.answers = 2;
    world.origin = world.network.nodes[1].engine;
    start_some(&world, 1);
    world.network.nodes[1].fault = FAULT_LOST_COMMIT;
    connect_agent(&world, 0);
    while (world.turns < 2 || network_has_hints(&world.network, GROUP_DECISIONS))
        run(&world);
    assert_int_equal(world.network.nodes[1].fault, FAULT_NONE);
    world_clear(&world);
}

static void a_hint_that_a_peer_neither_uses_nor_gives_back_returns_to_play(G_GNUC_UNUSED void **state)
{
    World world;
    world_init(&world, 2);
    world.kind = RECORD_WORKFLOW;
    world.answers = 0;
    world.origin = world.network.nodes[1].engine;
    start_some(&world, 1);
    connect_agent(&world, 0);
    while (world.turns == 0)
        run(&world);
    world.answers = 1;
    for (; world.turns == 1; run(&world))
        world.network.steady_time_skipped += SECOND;
    assert_true(world.network.steady_time_skipped > 240 * SECOND);
    while (network_has_hints(&world.network, GROUP_DECISIONS))
        run(&world);
    world_clear(&world);
}

static void a_shard_that_hangs_holds_up_no_other_work(G_GNUC_UNUSED void **state)
{
    World world;
    world_init(&world, 2);
    start_some(&world, 20);
    world.origin = world.network.nodes[1].engine;
    start_some(&world, 40);
    world.network.nodes[0].fault = FAULT_SCANS_HANG;
    connect_agent(&world, 0);
    while (world.completed < 40)
        run(&world);
    world.network.nodes[0].fault = FAULT_NONE;
    complete_all(&world);
    world_clear(&world);
}

static void do_nothing(G_GNUC_UNUSED void *data)
{
}

static void a_node_that_has_not_heard_of_its_eviction_loses_no_task(G_GNUC_UNUSED void **state)
{
    World world;
    world_init(&world, 2);
    NetworkNode *heir = &world.network.nodes[0];
    NetworkNode *evicted = &world.network.nodes[1];
    PartitionSet partitions = lane_served(evicted->lane);
    connect_agent(&world, 1);
    start_some(&world, 10);
    complete_all(&world);
    worker_add_credit(world.agents[1].worker, CREDIT_TASKS, -1);
    engine_serve(heir->engine, heir->lane, partitions);
    world.origin = heir->engine;
    for (int i = 0; i < 20; i++)
        start_some(&world, 1);
    engine_release(evicted->engine, partitions, do_nothing, NULL);
    FOR_EACH_PARTITION (partition, &partitions)
        world.network.routes[partition].node = heir->id;
    network_mend(&world.network);
    worker_add_credit(world.agents[1].worker, CREDIT_TASKS, 1);
    complete_all(&world);
    world_clear(&world);
}

static void count_task(void *poll, G_GNUC_UNUSED const Assignment *assignment)
{
    ((Taker *)poll)->tasks++;
}

static void end_poll(void *poll)
{
    g_clear_pointer(&((Taker *)poll)->worker, worker_close);
}

static void begin_poll(World *world, Taker *poll, int64_t most)
{
    static const WorkerOps OPS = {.assign = count_task, .settled = end_poll};
    *poll =
        (Taker){.worker = worker_new(network_any_engine(&world->network), &OPS, poll, world->name, world->name, HOUR)};
    worker_serve_task(poll->worker, world->name, NULL);
    worker_add_credit(poll->worker, CREDIT_TASKS, most);
    worker_be_thorough(poll->worker);
    worker_start(poll->worker);
}

/* The nodes that were polled before count as serving, so hints are on their way to them and back. */
static void polls_that_do_not_wait_share_out_all_that_was_acknowledged(G_GNUC_UNUSED void **state)
{
    World world;
    world_init(&world, 6);
    for (int round = 0; round < 60; round++) {
        Taker polls[4];
        size_t count = 1 + (size_t)network_roll(&world.network, G_N_ELEMENTS(polls));
        size_t each = 1 + (size_t)network_roll(&world.network, 4);
        start_some(&world, count * each);
        for (size_t i = 0; i < count; i++)
            begin_poll(&world, &polls[i], (int64_t)each);
        for (size_t i = 0; i < count; i++) {
            while (polls[i].worker != NULL)
                run(&world);
            assert_int_equal(polls[i].tasks, each);
        }
    }
    world_clear(&world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_turn_that_was_answered_twice_returns_when_the_commit_fails),
        cmocka_unit_test(a_hint_that_a_peer_neither_uses_nor_gives_back_returns_to_play),
        cmocka_unit_test(a_shard_that_hangs_holds_up_no_other_work),
        cmocka_unit_test(a_node_that_has_not_heard_of_its_eviction_loses_no_task),
        cmocka_unit_test(polls_that_do_not_wait_share_out_all_that_was_acknowledged),
        cmocka_unit_test(the_bytes_for_a_task_hardly_grow_with_the_nodes),
    };
    return cmocka_run_group_tests_name("sharing", tests, NULL, NULL);
}

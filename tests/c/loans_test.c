/* Records that are borrowed as commits fail and partitions change hands. */
#include "unit.h"

#include "base/error.h"
#include "core/hints.h"
#include "engine/queries.h"
#include "network.h"

#define NODES 3

typedef struct {
    Network network;
    Text *name;
    size_t under_way;
    size_t ended_watches;
    int64_t deadline;
} World;

typedef struct {
    Request request;
    World *world;
    State state;
} Asking;

static void run(World *world)
{
    assert_true(g_get_monotonic_time() < world->deadline);
    network_run_a_little(&world->network);
}

static int set_up(void **state)
{
    World *world = g_new0(World, 1);
    network_init(&world->network, NODES);
    world->name = text_from("name");
    world->deadline = g_get_monotonic_time() + 60L * G_USEC_PER_SEC;
    *state = world;
    return 0;
}

static int tear_down(void **state)
{
    World *world = *state;
    network_clear(&world->network);
    text_unref(world->name);
    g_free(world);
    return 0;
}

static void look(Request *request, const Record *record)
{
    ((Asking *)request)->state = record_state(record);
}

static void submit_anywhere(Asking *asking)
{
    engine_submit(network_any_engine(&asking->world->network), &asking->request);
}

/* Like an SDK, it repeats what may or may not have applied. */
static void finish(Request *request)
{
    Asking *asking = (Asking *)request;
    World *world = asking->world;
    if (request->verdict.error != NULL && error_is_passing(request->verdict.error)) {
        g_clear_error(&request->verdict.error);
        submit_anywhere(asking);
        return;
    }
    if (request->verdict.error != NULL)
        fail_msg("%s", request->verdict.error->message);
    if (request->watches)
        assert_int_equal(asking->state, STATE_KILLED);
    world->ended_watches += request->watches;
    world->under_way -= !request->watches;
    request_clear(request);
    g_free(asking);
}

static Asking *asking_new(World *world, CommandKind kind, int key)
{
    Asking *asking = g_new(Asking, 1);
    *asking = (Asking){.request = {.may_repeat = true, .inspect = look, .done = finish}, .world = world};
    Command *command = &asking->request.command;
    *command = (Command){
        .kind = kind, .space = text_ref(world->name), .workflow = text_ref(world->name), .key = text_printf("%d", key)};
    if (kind != COMMAND_READ)
        command->id = text_printf("%u.%u", g_rand_int(world->network.dice), g_rand_int(world->network.dice));
    command_aim(command);
    return asking;
}

static void ask_on(Engine *engine, Asking *asking)
{
    World *world = asking->world;
    world->under_way++;
    engine_submit(engine, &asking->request);
    while (world->under_way > 0)
        run(world);
}

static void a_watch_hears_of_an_end_whose_commit_was_unknown(void **state)
{
    World *world = *state;
    NetworkNode *nodes = world->network.nodes;
    for (int key = 0; key < NODES; key++) {
        ask_on(nodes[0].engine, asking_new(world, COMMAND_START, key));
        Asking *kill = asking_new(world, COMMAND_KILL, key);
        NetworkNode *holder = network_holder(&world->network, &kill->request.command.target.address);
        for (int i = 0; i < NODES; i++) {
            Asking *watch = asking_new(world, COMMAND_READ, key);
            watch->request.watches = true;
            engine_submit(nodes[i].engine, &watch->request);
            ask_on(nodes[i].engine, asking_new(world, COMMAND_READ, key));
        }
        holder->fault = FAULT_UNKNOWN_COMMIT;
        ask_on(nodes[(holder->id + key) % NODES].engine, kill);
        assert_int_equal(holder->fault, FAULT_NONE);
        while (world->ended_watches < (size_t)(key + 1) * NODES)
            run(world);
    }
}

static Asking *event_new(World *world, size_t size)
{
    Asking *event = asking_new(world, COMMAND_SEND, 0);
    g_autofree char *value = g_strnfill(size, '1');
    event->request.command.name = text_ref(world->name);
    event->request.command.value = text_from(value);
    return event;
}

/* The first is in the write that meets the conflict, and the second waits for the next. */
static void large_values_are_stored_when_their_requests_are_repeated(void **state)
{
    World *world = *state;
    Asking *start = asking_new(world, COMMAND_START, 0);
    Address address = start->request.command.target.address;
    NetworkNode *holder = network_holder(&world->network, &address);
    NetworkNode *rival = &world->network.nodes[holder->id % NODES];
    ask_on(holder->engine, start);
    engine_serve(rival->engine, rival->lane, partitions_of(&address));
    ask_on(rival->engine, event_new(world, 1));
    world->under_way++;
    engine_submit(holder->engine, &event_new(world, 100 * KIB)->request);
    engine_turn(holder->engine);
    ask_on(holder->engine, event_new(world, 100 * KIB));
    g_autoptr(Record) record = query_record(&holder->store, &address, true, NULL);
    assert_non_null(record);
    assert_int_equal(record->last_event, 3);
}

static void do_nothing(G_GNUC_UNUSED Job *job, G_GNUC_UNUSED Store *store)
{
}

static void note_done(Job *job)
{
    job->done = NULL;
}

/* Only this node takes turns, until it has acted on what its lane was asked for in the first. */
static void run_alone(NetworkNode *node)
{
    Job job = {.run = do_nothing, .done = note_done};
    engine_turn(node->engine);
    for (lane_run(node->lane, &job); job.done != NULL; g_thread_yield())
        engine_turn(node->engine);
}

static void forget(Request *request)
{
    request_clear(request);
    g_free(request);
}

static void a_timer_fires_although_the_former_holder_fails_to_lend_its_record(void **state)
{
    World *world = *state;
    Asking *early = event_new(world, 1);
    Address address = early->request.command.target.address;
    NetworkNode *evicted = network_holder(&world->network, &address);
    NetworkNode *heir = &world->network.nodes[evicted->id % NODES];
    ask_on(evicted->engine, early);
    assert_true(network_has_hints(&world->network, GROUP_WAKE));

    evicted->fault = FAULT_LOADS_FAIL;
    engine_submit(heir->engine,
                  g_memdup2(&(Request){.command.target.address = address, .done = forget}, sizeof(Request)));
    heir->time_skipped = 2 * HOUR;
    engine_serve(heir->engine, heir->lane, partitions_of(&address));
    run_alone(heir);
    while (network_has_hints(&world->network, GROUP_WAKE))
        run(world);
}

static void count_down(void *world)
{
    ((World *)world)->under_way--;
}

static void wait_alone(World *world, NetworkNode *node)
{
    while (world->under_way > 0) {
        assert_true(g_get_monotonic_time() < world->deadline);
        run_alone(node);
    }
}

/* The borrower is frozen while the partition leaves its holder and returns, and the run ends. */
static void a_watch_hears_of_an_end_after_its_node_has_lost_the_loan(void **state)
{
    World *world = *state;
    Asking *start = asking_new(world, COMMAND_START, 0);
    PartitionSet partition = partitions_of(&start->request.command.target.address);
    NetworkNode *holder = network_holder(&world->network, &start->request.command.target.address);
    NetworkNode *borrower = &world->network.nodes[holder->id % NODES];
    start->request.keeps_record = true;
    ask_on(borrower->engine, start);
    Asking *watch = asking_new(world, COMMAND_READ, 0);
    watch->request.watches = true;
    engine_submit(borrower->engine, &watch->request);
    ask_on(borrower->engine, asking_new(world, COMMAND_READ, 0));

    world->under_way++;
    engine_release(holder->engine, partition, count_down, world);
    wait_alone(world, holder);
    engine_serve(holder->engine, holder->lane, partition);
    world->under_way++;
    engine_submit(holder->engine, &asking_new(world, COMMAND_KILL, 0)->request);
    wait_alone(world, holder);
    while (world->ended_watches == 0)
        run(world);
}

static void an_errand_ends_when_the_shard_of_a_lone_node_goes_down(void **state)
{
    World *world = *state;
    Network *network = &world->network;
    network_clear(network);
    network_init(network, 1);
    Errand errand;
    errand_begin(&errand, count_down, world);
    Asking *sender = asking_new(world, COMMAND_SWITCH, 0);
    sender->request.command.record_kind = RECORD_PAUSE;
    sender->request.command.starts = sender->request.is_unused = true;
    sender->request.command.name = text_ref(world->name);
    sender->request.errand = &errand;
    world->under_way = 3;
    engine_submit(network->nodes[0].engine, &sender->request);
    assert_int_equal(errand.holds, 2);
    errand_release(&errand);
    for (unsigned i = 0; i < PARTITIONS; i++)
        network->routes[i].is_down = true;
    engine_release(network->nodes[0].engine, ALL_PARTITIONS, count_down, world);
    network_mend(network);
    while (world->under_way > 0)
        run(world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_watch_hears_of_an_end_whose_commit_was_unknown, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_watch_hears_of_an_end_after_its_node_has_lost_the_loan, set_up, tear_down),
        cmocka_unit_test_setup_teardown(large_values_are_stored_when_their_requests_are_repeated, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_timer_fires_although_the_former_holder_fails_to_lend_its_record, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(an_errand_ends_when_the_shard_of_a_lone_node_goes_down, set_up, tear_down),
    };
    return cmocka_run_group_tests_name("loans", tests, NULL, NULL);
}

/* The real engine on a clock that the test moves, over a store that fails when it is told to. */
#include "unit.h"

#include "base/error.h"
#include "engine/internal.h"
#include "lone_engine.h"

typedef struct {
    LoneEngine lone;
    GArray *attempts; /* Of AttemptId, as the worker got them. */
} World;

typedef struct {
    Request request;
    bool is_done;
    State state;
} Asking;

static void take_task(void *world, const Assignment *assignment)
{
    g_array_append_val(((World *)world)->attempts, assignment->attempt);
}

static int set_up(void **state)
{
    static const WorkerOps WORKER_OPS = {.assign = take_task};
    World *world = g_new0(World, 1);
    world->attempts = g_array_new(FALSE, FALSE, sizeof(AttemptId));
    lone_engine_start(&world->lone, 1000 * DAY, &WORKER_OPS, 30 * DAY);
    *state = world;
    return 0;
}

static int tear_down(void **state)
{
    World *world = *state;
    lone_engine_stop(&world->lone);
    g_array_unref(world->attempts);
    g_free(world);
    return 0;
}

static void pass_time(World *world, int64_t duration)
{
    world->lone.now += duration;
    engine_turn(world->lone.engine);
}

static void note_state(Request *request, const Record *record)
{
    ((Asking *)request)->state = record_state(record);
}

static void note_done(Request *request)
{
    ((Asking *)request)->is_done = true;
}

/* Returns the instance's state, or the error's code negated. */
static int ask(World *world, Command command)
{
    Asking asking = {.request = {.command = command, .inspect = note_state, .done = note_done}};
    engine_submit(world->lone.engine, &asking.request);
    assert_false(asking.is_done);
    engine_turn(world->lone.engine);
    assert_true(asking.is_done);
    int answer = asking.request.verdict.error != NULL ? -asking.request.verdict.error->code : (int)asking.state;
    request_clear(&asking.request);
    return answer;
}

static int start_task(World *world, int number, TaskOptions options)
{
    Command command = {.kind = COMMAND_START,
                       .record_kind = RECORD_TASK,
                       .space = text_ref(world->lone.name),
                       .workflow = text_ref(world->lone.name),
                       .id = text_printf("%d", number),
                       .options = options};
    command_aim(&command);
    return ask(world, command);
}

static int report(World *world, guint which, CommandKind kind)
{
    const AttemptId *attempt = &g_array_index(world->attempts, AttemptId, which);
    return ask(world, (Command){.kind = kind,
                                .target = attempt->id,
                                .step = attempt->step,
                                .attempt = attempt->attempt,
                                .duration = RETRY_BY_POLICY,
                                .incident.message = text_from("broken")});
}

static void retries_back_off_up_to_their_cap_and_never_early(void **state)
{
    World *world = *state;
    worker_add_credit(world->lone.worker, CREDIT_TASKS, 100);
    assert_int_equal(
        start_task(world, 1, (TaskOptions){.attempts = 5, .delay = DAY, .factor = 3, .max_delay = 10 * DAY}),
        STATE_RUNNING);
    const int64_t pauses[] = {DAY, 3 * DAY, 9 * DAY, 10 * DAY};
    for (guint i = 0; i < G_N_ELEMENTS(pauses); i++) {
        assert_int_equal(report(world, i, COMMAND_FAIL), STATE_RUNNING);
        pass_time(world, pauses[i] - 1);
        assert_int_equal(world->attempts->len, i + 1);
        pass_time(world, 1);
        assert_int_equal(world->attempts->len, i + 2);
    }
    assert_int_equal(report(world, 4, COMMAND_FAIL), STATE_STUCK);
}

static void a_late_result_counts_until_another_attempt_begins(void **state)
{
    World *world = *state;
    worker_add_credit(world->lone.worker, CREDIT_TASKS, 2);
    start_task(world, 1, (TaskOptions){0});
    start_task(world, 2, (TaskOptions){0});
    pass_time(world, 30 * DAY);
    assert_int_equal(report(world, 0, COMMAND_COMPLETE), STATE_COMPLETED);
    worker_add_credit(world->lone.worker, CREDIT_TASKS, 2);
    pass_time(world, 1);
    assert_int_equal(world->attempts->len, 3);
    assert_int_equal(report(world, 1, COMMAND_COMPLETE), -PAWL_ERROR_STALE_ATTEMPT);
    assert_int_equal(report(world, 2, COMMAND_COMPLETE), STATE_COMPLETED);
}

static void an_unknown_commit_releases_nothing_and_its_repeat_applies_once(void **state)
{
    World *world = *state;
    worker_add_credit(world->lone.worker, CREDIT_TASKS, 100);
    const StoreFault faults[] = {STORE_LOSES_WRITES, STORE_HIDES_SUCCESS};
    for (guint i = 0; i < G_N_ELEMENTS(faults); i++) {
        pass_time(world, SECOND);
        world->lone.store.fault = faults[i];
        assert_int_equal(start_task(world, (int)i, (TaskOptions){0}), -PAWL_ERROR_STORAGE);
        assert_int_equal(start_task(world, (int)i, (TaskOptions){0}), STATE_RUNNING);
        pass_time(world, SECOND);
        assert_int_equal(world->attempts->len, i + 1);
        /* A claim that was stored and never acknowledged is not handed out, and so costs an attempt's number. */
        assert_int_equal(g_array_index(world->attempts, AttemptId, i).attempt,
                         faults[i] == STORE_HIDES_SUCCESS ? 2 : 1);
        assert_int_equal(report(world, i, COMMAND_COMPLETE), STATE_COMPLETED);
    }
}

/* More than a feed keeps in memory, so that it has to let go of some and read them again. */
static void a_backlog_is_served_whole_and_in_order(void **state)
{
    World *world = *state;
    const int count = 5000;
    for (int i = 0; i < count; i++) {
        world->lone.now++;
        start_task(world, i, (TaskOptions){0});
    }
    /* Among claims that are made at once, those whose records are in memory end first. */
    for (int i = 0; i < count; i += 50) {
        worker_add_credit(world->lone.worker, CREDIT_TASKS, 1);
        pass_time(world, 1);
        worker_add_credit(world->lone.worker, CREDIT_TASKS, 49);
        pass_time(world, 1);
        assert_int_equal(world->attempts->len, i + 50);
        g_autoptr(Text) id = text_printf("%d", i);
        Address expected = address_of_command(world->lone.name, id);
        assert_memory_equal(&g_array_index(world->attempts, AttemptId, i).id.address, &expected, sizeof expected);
    }
}

/* It checks no leases until it has read the catalogs. */
static void a_node_that_cannot_read_its_catalogs_sleeps_past_a_lease(void **state)
{
    static const WorkerOps OPS = {.assign = take_task};
    World *world = *state;
    Engine *engine = engine_new(&world->lone.engine->host);
    engine_begin(engine);
    Worker *agent = worker_new(engine, &OPS, world, world->lone.name, world->lone.name, 0);
    worker_start_agent(agent, g_array_new(FALSE, FALSE, sizeof(AttemptId)));
    world->lone.now += HOUR;
    assert_int_not_equal(engine_turn(engine), 0);
    assert_false(engine_status(engine).is_ready);
    worker_close(agent);
    for (engine_stop(engine); !engine_is_idle(engine); world->lone.now += SECOND)
        engine_turn(engine);
    engine_free(engine);
}

/* Its own claim was lost, and was made by a clock that is ahead. */
static void a_worker_cannot_give_back_the_attempt_of_another(void **state)
{
    static const WorkerOps OPS = {.assign = take_task};
    World *world = *state;
    worker_add_credit(world->lone.worker, CREDIT_TASKS, 2);
    start_task(world, 1, (TaskOptions){0});
    g_autoptr(Text) name = text_from("other");
    Worker *other = worker_new(world->lone.engine, &OPS, world, world->lone.name, name, DAY);
    worker_give_back(other, &(Assignment){.attempt = g_array_index(world->attempts, AttemptId, 0),
                                          .claimed_at = world->lone.now + SECOND});
    pass_time(world, 1);
    worker_close(other);
    assert_int_equal(world->attempts->len, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(retries_back_off_up_to_their_cap_and_never_early, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_late_result_counts_until_another_attempt_begins, set_up, tear_down),
        cmocka_unit_test_setup_teardown(an_unknown_commit_releases_nothing_and_its_repeat_applies_once, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_backlog_is_served_whole_and_in_order, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_node_that_cannot_read_its_catalogs_sleeps_past_a_lease, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_worker_cannot_give_back_the_attempt_of_another, set_up, tear_down),
    };
    return cmocka_run_group_tests_name("engine", tests, NULL, NULL);
}

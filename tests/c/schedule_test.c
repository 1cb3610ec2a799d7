/* Schedules in the real engine, on a clock that the test moves. A leap of the clock is downtime. */
#include "unit.h"

#include "base/fragment.h"
#include "base/times.h"
#include "core/schedule/schedule.h"
#include "engine/cluster.h"
#include "lone_engine.h"

#define MINUTE (60 * SECOND)
#define BEGINNING "2030-01-01T00:00:00Z"

typedef struct {
    LoneEngine lone;
    int64_t beginning;
    GArray *attempts; /* Of AttemptId: the latest of each instance, in the order that they came. */
    /* What the latest request has seen. */
    Schedule schedule;
    Firing firings[FIRINGS_KEPT];
    int64_t due;
    State state;
    bool is_done;
} World;

typedef struct {
    Request request;
    World *world;
} Asking;

static int64_t at(const char *text)
{
    int64_t time = 0;
    assert_true(time_parse(text, &time));
    return time;
}

static void take_task(void *context, const Assignment *assignment)
{
    World *world = context;
    FOR_EACH_IN (AttemptId, known, world->attempts) {
        if (address_equal(&known->id.address, &assignment->attempt.id.address)) {
            *known = assignment->attempt;
            return;
        }
    }
    g_array_append_val(world->attempts, assignment->attempt);
}

static int set_up(void **state)
{
    static const WorkerOps WORKER_OPS = {.assign = take_task};
    World *world = g_new0(World, 1);
    world->attempts = g_array_new(FALSE, FALSE, sizeof(AttemptId));
    world->beginning = at(BEGINNING);
    lone_engine_start(&world->lone, world->beginning, &WORKER_OPS, 10000 * DAY);
    worker_add_credit(world->lone.worker, CREDIT_TASKS, 100000);
    *state = world;
    return 0;
}

static void forget_schedule(World *world)
{
    schedule_clear(&world->schedule);
    for (size_t i = 0; i < FIRINGS_KEPT; i++)
        firing_clear(&world->firings[i]);
}

static int tear_down(void **state)
{
    World *world = *state;
    lone_engine_stop(&world->lone);
    forget_schedule(world);
    g_array_unref(world->attempts);
    g_free(world);
    return 0;
}

static void leap(World *world, int64_t duration)
{
    world->lone.now += duration;
    engine_turn(world->lone.engine);
}

static void run_for(World *world, int64_t duration, int64_t step)
{
    for (int64_t end = world->lone.now + duration; world->lone.now < end;)
        leap(world, step);
}

static void look(Request *request, const Record *record)
{
    World *world = ((Asking *)request)->world;
    if (record->kind != RECORD_SCHEDULE) {
        const Text *attributes = record->run.attributes;
        g_autofree char *due = fragment_text((Fragment){attributes->data, attributes->size}, DUE_ATTRIBUTE ".value");
        world->due = at(due);
        world->state = record_state(record);
        return;
    }
    forget_schedule(world);
    schedule_load(record, world->lone.name, &world->schedule);
    for (int64_t i = 0; i < FIRINGS_KEPT; i++)
        firing_load(record, &world->schedule, world->schedule.standing.last_firing - i, &world->firings[i]);
}

static void note_done(Request *request)
{
    ((Asking *)request)->world->is_done = true;
}

/* Returns the error's code, or -1. */
static int ask(World *world, Command command)
{
    Asking asking = {{.command = command, .inspect = look, .done = note_done}, world};
    world->is_done = false;
    engine_submit(world->lone.engine, &asking.request);
    engine_turn(world->lone.engine);
    assert_true(world->is_done);
    int code = asking.request.verdict.error != NULL ? asking.request.verdict.error->code : -1;
    request_clear(&asking.request);
    return code;
}

static int try_change(World *world, ScheduleChange wanted)
{
    Command command = {.space = text_ref(world->lone.name), .key = text_ref(world->lone.name)};
    *schedule_change_attach(&command, wanted.kind) = wanted;
    return ask(world, command);
}

static void steer(World *world, ScheduleChangeKind kind)
{
    assert_int_equal(try_change(world, (ScheduleChange){.kind = kind}), -1);
}

static void set(World *world, SchedulePlan plan)
{
    plan.kind = RECORD_TASK;
    plan.job = text_ref(world->lone.name);
    plan.zone = plan.zone != NULL ? plan.zone : text_from("UTC");
    plan.limit = plan.limit != 0 ? plan.limit : SCHEDULE_WAITING_DEFAULT;
    assert_int_equal(try_change(world, (ScheduleChange){SCHEDULE_SET, .plan = plan}), -1);
}

static int backfill(World *world, int64_t from, int64_t to)
{
    Backfill range = {.from = world->beginning + from, .to = world->beginning + to, .pause = 100};
    return try_change(world, (ScheduleChange){SCHEDULE_BACKFILL, .backfill = range});
}

static const AttemptId *attempt_of(const World *world, guint instance)
{
    assert_in_range(instance + 1, 1, world->attempts->len);
    return &g_array_index(world->attempts, AttemptId, instance);
}

static int complete(World *world, guint instance)
{
    const AttemptId *attempt = attempt_of(world, instance);
    return ask(world,
               (Command){COMMAND_COMPLETE, .target = attempt->id, .step = attempt->step, .attempt = attempt->attempt});
}

static int64_t due_of(World *world, guint instance)
{
    assert_int_equal(ask(world, (Command){COMMAND_READ, .target = attempt_of(world, instance)->id}), -1);
    return world->due;
}

static int compare_times(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* When each instance was due, in order. */
static GArray *dues(World *world)
{
    GArray *times = g_array_new(FALSE, FALSE, sizeof(int64_t));
    for (guint i = 0; i < world->attempts->len; i++)
        g_array_append_vals(times, &(int64_t){due_of(world, i)}, 1);
    g_array_sort(times, compare_times);
    return times;
}

/* In minutes from the beginning. */
static void assert_started(World *world, const char *expected)
{
    g_autoptr(GArray) times = dues(world);
    g_autoptr(GString) minutes = g_string_new(NULL);
    FOR_EACH_IN (int64_t, time, times)
        g_string_append_printf(minutes, "%s%" PRId64, minutes->len > 0 ? " " : "", (*time - world->beginning) / MINUTE);
    assert_string_equal(minutes->str, expected);
}

/* `age` 0 is the newest. */
static void assert_listed(World *world, int age, FiringOutcome outcome, int64_t first_minute, int64_t last_minute)
{
    steer(world, SCHEDULE_READ);
    const Firing *firing = &world->firings[age];
    assert_int_equal(firing->outcome, outcome);
    assert_int_equal(firing->due, world->beginning + first_minute * MINUTE);
    assert_int_equal(firing->last_due, world->beginning + last_minute * MINUTE);
    assert_int_equal(firing->count, last_minute - first_minute + 1);
}

static void a_daily_job_runs_once_on_both_nights_of_daylight_saving(void **state)
{
    World *world = *state;
    const char *const nights[][4] = {
        {"2030-03-29T12:00:00Z", "2030-03-30T01:30:00Z", "2030-03-31T01:30:00Z", "2030-04-01T00:30:00Z"},
        {"2030-10-25T12:00:00Z", "2030-10-26T00:30:00Z", "2030-10-27T00:30:00Z", "2030-10-28T01:30:00Z"},
    };
    for (guint night = 0; night < 2; night++) {
        world->lone.now = at(nights[night][0]);
        set(world, (SchedulePlan){
                       .cron = text_from("30 2 * * *"), .zone = text_from("Europe/Berlin"), .overlap = OVERLAP_ALLOW});
        run_for(world, 3 * DAY, 30 * MINUTE);
        assert_int_equal(world->attempts->len, 3 * (night + 1));
        for (guint day = 0; day < 3; day++)
            assert_int_equal(due_of(world, 3 * night + day), at(nights[night][day + 1]));
        steer(world, SCHEDULE_DELETE);
    }
}

static void it_never_fires_early_and_only_between_its_first_and_last_times(void **state)
{
    World *world = *state;
    int64_t first = world->lone.now + 5 * MINUTE;
    set(world,
        (SchedulePlan){.every = 2 * MINUTE, .start_at = first, .end_at = first + 4 * MINUTE, .overlap = OVERLAP_ALLOW});
    leap(world, 5 * MINUTE - 1);
    assert_started(world, "");
    leap(world, 1);
    run_for(world, 10 * MINUTE, MINUTE);
    assert_started(world, "5 7 9");
    steer(world, SCHEDULE_READ);
    assert_int_equal(world->schedule.standing.next, 0);
}

static void skipping_lists_the_times_that_met_an_open_instance(void **state)
{
    World *world = *state;
    set(world, (SchedulePlan){.every = MINUTE});
    run_for(world, 4 * MINUTE, MINUTE);
    assert_int_equal(try_change(world, (ScheduleChange){.kind = SCHEDULE_RUN}), PAWL_ERROR_IN_USE);
    complete(world, 0);
    leap(world, MINUTE);
    assert_started(world, "1 5");
    assert_listed(world, 1, FIRING_SKIPPED, 2, 4);
}

static void a_queue_starts_one_after_another_and_keeps_the_latest(void **state)
{
    World *world = *state;
    set(world, (SchedulePlan){.every = MINUTE, .overlap = OVERLAP_QUEUE, .limit = 2});
    run_for(world, 5 * MINUTE, MINUTE);
    assert_listed(world, 0, FIRING_SKIPPED, 2, 3);
    complete(world, 0);
    assert_started(world, "1 4");
    complete(world, 1);
    complete(world, 2);
    assert_started(world, "1 4 5");
}

static void replacing_kills_the_instance_before(void **state)
{
    World *world = *state;
    set(world, (SchedulePlan){.every = MINUTE, .overlap = OVERLAP_REPLACE});
    run_for(world, 3 * MINUTE, MINUTE);
    assert_started(world, "1 2 3");
    for (guint i = 0; i < 3; i++) {
        due_of(world, i);
        assert_int_equal(world->state, i < 2 ? STATE_KILLED : STATE_RUNNING);
    }
}

static void after_downtime_the_latest_runs_once_behind_what_was_cut_off(void **state)
{
    World *world = *state;
    set(world, (SchedulePlan){.cron = text_from("* * * * *")});
    leap(world, MINUTE);
    leap(world, 9 * MINUTE + SECOND);
    assert_listed(world, 0, FIRING_MISSED, 2, 9);
    assert_started(world, "1");
    complete(world, 0);
    assert_started(world, "1 10");
}

static void after_downtime_skipping_runs_only_what_is_on_time(void **state)
{
    World *world = *state;
    set(world, (SchedulePlan){.cron = text_from("*/10 * * * *"), .overlap = OVERLAP_ALLOW, .catch_up = CATCH_UP_SKIP});
    leap(world, 35 * MINUTE);
    leap(world, 25 * MINUTE + 59 * SECOND);
    assert_started(world, "60");
    steer(world, SCHEDULE_READ);
    assert_int_equal(world->schedule.standing.counts[FIRING_MISSED], 5);
}

static void after_years_of_downtime_all_run_up_to_the_limit(void **state)
{
    World *world = *state;
    set(world, (SchedulePlan){.cron = text_from("* * * * *"), .catch_up = CATCH_UP_ALL, .limit = 3});
    leap(world, 1000000 * MINUTE);
    steer(world, SCHEDULE_READ);
    assert_true(world->firings[1].is_undercounted);
    assert_int_equal(world->firings[1].last_due, world->lone.now - 3 * MINUTE);
    assert_started(world, "999998");
    complete(world, 0);
    complete(world, 1);
    assert_started(world, "999998 999999 1000000");
}

static void a_backfill_starts_only_what_a_pause_has_left_out_and_at_its_pace(void **state)
{
    World *world = *state;
    set(world, (SchedulePlan){.every = MINUTE, .overlap = OVERLAP_ALLOW});
    leap(world, MINUTE);
    steer(world, SCHEDULE_PAUSE);
    run_for(world, 3 * MINUTE, MINUTE);
    steer(world, SCHEDULE_RESUME);
    leap(world, MINUTE);
    assert_listed(world, 1, FIRING_SKIPPED, 2, 4);
    assert_int_equal(backfill(world, -10 * DAY, 0), PAWL_ERROR_INVALID);
    assert_int_equal(backfill(world, MINUTE, DAY), -1);
    assert_int_equal(backfill(world, 0, DAY), PAWL_ERROR_IN_USE);
    assert_listed(world, 0, FIRING_REPEATED, 1, 1);
    leap(world, 199);
    assert_started(world, "1 2 5");
    run_for(world, SECOND, 100);
    assert_int_equal(backfill(world, MINUTE, DAY), -1);
    run_for(world, SECOND, 100);
    assert_started(world, "1 2 3 4 5");
    steer(world, SCHEDULE_READ);
    assert_int_equal(world->schedule.standing.counts[FIRING_STARTED], 5);
}

static void a_backfill_does_not_overlap_and_costs_no_time_its_instance(void **state)
{
    World *world = *state;
    set(world, (SchedulePlan){.every = MINUTE});
    assert_int_equal(backfill(world, -2 * MINUTE, -MINUTE), -1);
    leap(world, MINUTE);
    assert_started(world, "-2");
    complete(world, 0);
    assert_started(world, "-2 1");
    complete(world, 1);
    assert_started(world, "-2 -1 1");
}

static void one_that_is_made_again_knows_nothing_of_the_one_before(void **state)
{
    World *world = *state;
    set(world, (SchedulePlan){.every = MINUTE});
    leap(world, MINUTE);
    steer(world, SCHEDULE_DELETE);
    set(world, (SchedulePlan){.every = MINUTE});
    assert_int_equal(backfill(world, MINUTE, MINUTE), -1);
    assert_started(world, "1 1");
    complete(world, 0);
    steer(world, SCHEDULE_READ);
    assert_int_not_equal(world->schedule.standing.running, 0);
}

static size_t stored_size(World *world)
{
    Address address = schedule_address(world->lone.name, world->lone.name);
    g_autoptr(GString) body = g_string_new(NULL);
    int64_t revision = 0;
    assert_true(world->lone.store.real->ops->load(world->lone.store.real, &address, &revision, body, NULL));
    return body->len;
}

static void its_record_stays_small_and_goes_when_it_is_deleted(void **state)
{
    World *world = *state;
    set(world, (SchedulePlan){.every = SECOND, .overlap = OVERLAP_ALLOW});
    while (world->attempts->len < 1000) {
        leap(world, 20 * SECOND);
        assert_in_range(stored_size(world), 1, 32 * KIB);
    }
    steer(world, SCHEDULE_DELETE);
    assert_in_range(stored_size(world), 1, 100);
    leap(world, DAY);
    assert_int_equal(stored_size(world), 0);
}

static int roll(World *world, int sides)
{
    return g_rand_int_range(world->lone.dice, 0, sides);
}

static void do_something(World *world)
{
    int choice = roll(world, 20);
    if (roll(world, 4) == 0)
        world->lone.store.fault = roll(world, 2) == 0 ? STORE_LOSES_WRITES : STORE_HIDES_SUCCESS;
    if (choice < 12)
        leap(world, roll(world, 25 * SECOND));
    else if (choice == 12)
        leap(world, roll(world, 4 * MINUTE));
    else if (choice == 13)
        try_change(world, (ScheduleChange){.kind = roll(world, 3) == 0 ? SCHEDULE_PAUSE : SCHEDULE_RESUME});
    else if (world->attempts->len > 0)
        complete(world, world->attempts->len - 1);
}

static void check_each_time_is_accounted_for(World *world, int64_t times, int64_t every)
{
    g_autoptr(GArray) started = dues(world);
    steer(world, SCHEDULE_READ);
    const int64_t *counts = world->schedule.standing.counts;
    assert_int_equal(counts[FIRING_STARTED], started->len);
    assert_int_equal(counts[FIRING_STARTED] + counts[FIRING_SKIPPED] + counts[FIRING_MISSED], times);
    int64_t before = world->beginning;
    FOR_EACH_IN (int64_t, due, started) {
        assert_in_range(*due, before + 1, world->beginning + times * every);
        assert_int_equal((*due - world->beginning) % every, 0);
        before = *due;
    }
}

/* Replacing is left out, since it may kill an instance before the worker has seen it. */
static void each_time_gives_one_start_or_one_listed_skip_though_commits_fail(void **state)
{
    World *world = *state;
    const int64_t times = 40;
    const int64_t every = 20 * SECOND;
    for (int round = 0; round < 9; round++) {
        world->beginning = world->lone.now;
        int64_t end = world->lone.now + times * every;
        set(world, (SchedulePlan){.every = every,
                                  .end_at = end,
                                  .overlap = round % 3,
                                  .catch_up = round / 3,
                                  .limit = 1 + roll(world, 5)});
        while (world->lone.now < end)
            do_something(world);
        world->lone.store.fault = STORE_WORKS;
        run_for(world, MINUTE, SECOND);
        steer(world, SCHEDULE_RESUME);
        for (guint i = 0; i < world->attempts->len; i++)
            complete(world, i);
        check_each_time_is_accounted_for(world, times, every);
        steer(world, SCHEDULE_DELETE);
        g_array_set_size(world->attempts, 0);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_daily_job_runs_once_on_both_nights_of_daylight_saving),
        TEST(it_never_fires_early_and_only_between_its_first_and_last_times),
        TEST(skipping_lists_the_times_that_met_an_open_instance),
        TEST(a_queue_starts_one_after_another_and_keeps_the_latest),
        TEST(replacing_kills_the_instance_before),
        TEST(after_downtime_the_latest_runs_once_behind_what_was_cut_off),
        TEST(after_downtime_skipping_runs_only_what_is_on_time),
        TEST(after_years_of_downtime_all_run_up_to_the_limit),
        TEST(a_backfill_starts_only_what_a_pause_has_left_out_and_at_its_pace),
        TEST(a_backfill_does_not_overlap_and_costs_no_time_its_instance),
        TEST(one_that_is_made_again_knows_nothing_of_the_one_before),
        TEST(its_record_stays_small_and_goes_when_it_is_deleted),
        TEST(each_time_gives_one_start_or_one_listed_skip_though_commits_fail),
    };
    return cmocka_run_group_tests_name("schedule", tests, NULL, NULL);
}

#include "core/hints.h"
#include "engine/audit/audit.h"
#include "engine/damage/damage.h"
#include "engine/gates/keepers.h"
#include "engine/internal.h"
#include "engine/retention/sweeper.h"

/* The longest sleep while a timer is set, so that a jump of the clock is noticed. */
#define SLEEP_MAX SECOND

typedef struct {
    int64_t time;
    void (*ring)(void *data);
    void *data;
} Alarm;

typedef struct {
    Request request;
    Engine *engine;
} Insistence;

typedef struct {
    Job job;
    Engine *engine;
    const char *prefix;
    void (*use)(Engine *engine, const GArray *groups);
    GArray *groups;
} GroupsRead;

Engine *engine_new(const EngineHost *host)
{
    Engine *engine = g_new0(Engine, 1);
    engine->host = *host;
    engine->alarms = g_sequence_new(g_free);
    g_autoptr(Text) wakes = text_from(GROUP_WAKE);
    engine->wakes = feed_new(engine, wakes);
    engine->rehearsing = g_hash_table_new(g_int64_hash, g_int64_equal);
    engine->asks = text_table_new(NULL);
    meters_init(&engine->meters);
    lanes_init(engine);
    peers_init(engine);
    readers_init(engine);
    engine->damages = damages_new(engine);
    roll_calls_init(engine);
    knowledge_init(engine);
    changes_init(engine);
    inquiries_init(engine);
    lender_init(engine);
    slots_init(engine);
    step_names_init(&engine->step_names);
    watches_init(engine);
    catalogs_init(engine);
    stepping_init(engine);
    outbox_init(engine);
    errands_init(engine);
    dispatch_init(engine);
    leases_init(engine);
    pauses_init(engine);
    jobs_init(engine);
    gates_init(engine);
    return engine;
}

void engine_begin(Engine *engine)
{
    knowledge_begin(engine);
    dispatch_begin(engine);
}

void engine_stop(Engine *engine)
{
    if (engine->is_stopping)
        return;
    engine->is_stopping = true;
    damages_stop(engine->damages);
    worker_close(engine->job_worker);
    dispatch_stop(engine);
    watches_end_all(engine);
}

bool engine_is_idle(const Engine *engine)
{
    return lanes_are_idle(engine) && readers_are_idle(engine) && inquiries_are_idle(engine) &&
           roll_calls_are_idle(engine) && borrower_is_idle(engine) && engine->ready.length == 0 &&
           !stepping_is_due(engine) && engine->stranded.length == 0 && engine->stirred_loans.length == 0 &&
           engine->releases.length == 0 && g_sequence_is_empty(engine->alarms) && tree_size(engine->followed) == 0 &&
           sweepers_are_idle(engine);
}

void engine_free(Engine *engine)
{
    g_assert(engine->is_stopping && engine_is_idle(engine));
    g_hash_table_unref(engine->holders);
    sweepers_clear(engine);
    audit_clear(engine);
    gates_clear(engine);
    dispatch_clear(engine);
    meters_clear(&engine->meters);
    stepping_clear(engine);
    catalogs_clear(engine);
    cache_clear(&engine->cache);
    step_names_clear(&engine->step_names);
    watches_clear(engine);
    lender_clear(engine);
    peers_clear(engine);
    readers_clear(engine);
    damages_free(engine->damages);
    roll_calls_clear(engine);
    knowledge_clear(engine);
    g_hash_table_unref(engine->changed_spaces);
    inquiries_clear(engine);
    outbox_clear(engine);
    g_tree_unref(engine->followed);
    g_hash_table_unref(engine->pauses);
    g_hash_table_unref(engine->rehearsing);
    g_hash_table_unref(engine->asks);
    feed_free(engine->wakes);
    g_sequence_free(engine->alarms);
    g_ptr_array_unref(engine->lanes);
    g_free(engine);
}

void engine_shrink(Engine *engine)
{
    cache_shrink(&engine->cache);
}

int64_t engine_now(Engine *engine)
{
    /* A small step back of the clock must not reorder history. A large one is a correction, and is followed. */
    int64_t now = engine->host.now(engine->host.context);
    if (now > engine->latest_time || now < engine->latest_time - 10 * SECOND)
        engine->latest_time = now;
    return engine->latest_time;
}

int64_t engine_steady(const Engine *engine)
{
    return engine->host.steady(engine->host.context);
}

Text *engine_make_id(Engine *engine)
{
    InstanceId bits = {0};
    engine->host.random(engine->host.context, &bits.address, sizeof bits.address);
    return text_from(id_format(&bits).text);
}

static bool are_all_shards_down(const Engine *engine)
{
    for (unsigned i = 0; i < PARTITIONS; i++) {
        if (engine->served_by[i] != NULL || !engine->routes[i].is_down)
            return false;
    }
    return true;
}

EngineStatus engine_status(const Engine *engine)
{
    EngineStatus status = engine->status;
    status.cached_records = g_hash_table_size(engine->cache.slots);
    status.cached_bytes = engine->cache.bytes[0] + engine->cache.bytes[1];
    status.is_ready =
        !engine->is_stopping && engine->is_informed && !lanes_are_failing(engine) && !are_all_shards_down(engine);
    status.served = lanes_served_by_all(engine);
    return status;
}

uint64_t engine_count_writes(const Engine *engine)
{
    return engine->status.writes;
}

const Meters *engine_meters(const Engine *engine)
{
    return &engine->meters;
}

void engine_run(Engine *engine, Job *job)
{
    Lane *lane = engine->served_by[0];
    if (lane != NULL && !lane->is_shared && partitions_equal(lane->served, ALL_PARTITIONS))
        lane_run(lane, job);
    else
        readers_post(engine, job);
}

static int compare_alarms(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer unused)
{
    return COMPARE(((const Alarm *)a)->time, ((const Alarm *)b)->time);
}

void engine_after(Engine *engine, int64_t delay, void (*ring)(void *data), void *data)
{
    Alarm alarm = {engine_steady(engine) + delay, ring, data};
    g_sequence_insert_sorted(engine->alarms, g_memdup2(&alarm, sizeof alarm), compare_alarms, NULL);
}

/* Returns the time of the next one, or 0. */
static int64_t ring_alarms(Engine *engine)
{
    while (!g_sequence_is_empty(engine->alarms)) {
        GSequenceIter *first = g_sequence_get_begin_iter(engine->alarms);
        Alarm alarm = *(const Alarm *)g_sequence_get(first);
        if (alarm.time > engine_steady(engine) && !engine->is_stopping)
            return alarm.time;
        g_sequence_remove(first);
        alarm.ring(alarm.data);
        engine->must_go_on = true;
    }
    return 0;
}

static void insist_again(void *data)
{
    Insistence *insistence = data;
    engine_submit(insistence->engine, &insistence->request);
}

static void finish_insisting(Request *request)
{
    Insistence *insistence = (Insistence *)request;
    if (request->verdict.error != NULL && error_is_passing(request->verdict.error) &&
        !insistence->engine->is_stopping) {
        g_clear_error(&request->verdict.error);
        engine_after(insistence->engine, RECOVERY_PAUSE, insist_again, insistence);
        return;
    }
    request_clear(request);
    g_free(insistence);
}

void engine_insist(Engine *engine, Command command)
{
    Insistence *insistence = g_new(Insistence, 1);
    *insistence = (Insistence){{.command = command, .done = finish_insisting}, engine};
    engine_submit(engine, &insistence->request);
}

static void run_groups_read(Job *job, Store *store)
{
    GroupsRead *read = (GroupsRead *)job;
    g_array_set_size(read->groups, 0);
    store->ops->count_groups(store, read->prefix, read->groups, &job->error);
}

static void post_groups_read(void *read)
{
    engine_run(((GroupsRead *)read)->engine, read);
}

static void finish_groups_read(Job *job)
{
    GroupsRead *read = (GroupsRead *)job;
    g_autoptr(GError) error = g_steal_pointer(&job->error);
    read->use(read->engine, error == NULL ? read->groups : NULL);
    if (error != NULL && !read->engine->is_stopping) {
        engine_after(read->engine, RECOVERY_PAUSE, post_groups_read, read);
        return;
    }
    g_array_unref(read->groups);
    g_free(read);
}

void engine_read_groups(Engine *engine, const char *prefix, void (*use)(Engine *engine, const GArray *groups))
{
    GroupsRead read = {{.run = run_groups_read, .done = finish_groups_read}, engine, prefix, use, group_counts_new()};
    post_groups_read(g_memdup2(&read, sizeof read));
}

void engine_on_write(Engine *engine, void (*committed)(void *data, const Write *write), void *data)
{
    engine->committed = committed;
    engine->committed_data = data;
}

void engine_note_hint(Engine *engine, const HintChange *change, bool is_guest)
{
    char letter = change->hint.group->data[0];
    if (letter == GROUP_WAKE[0])
        feed_change(engine->wakes, &change->hint.key, change->added);
    else if (letter == GROUP_PAUSED[0])
        pauses_note_hint(engine, change);
    else if (letter == GROUP_NOTES[0])
        engine->status.note_changes++;
    else if (letter == GROUP_OUTBOX[0])
        outbox_note_hint(engine, change, is_guest);
    else if (letter == GROUP_TASKS[0] || letter == GROUP_DECISIONS[0] || letter == GROUP_JOBS[0])
        dispatch_note_hint(engine, &change->hint, change->added);
    else if (letter == GROUP_AGENT_HOLDS[0] && change->added && is_guest)
        leases_note_hold(engine, change->hint.group);
}

void engine_note_forwarded_hint(Engine *engine, const HintChange *change)
{
    char letter = change->hint.group->data[0];
    if (!change->added || letter == GROUP_PAUSED[0] || letter == GROUP_OUTBOX[0])
        engine_note_hint(engine, change, false);
}

static void shorten_sleep(int64_t *sleep, int64_t deadline, int64_t now)
{
    if (deadline != 0 && (*sleep < 0 || deadline - now < *sleep))
        *sleep = MAX(deadline - now, 0);
}

/* Returns the time of the next wake, or 0. */
static int64_t begin_work(Engine *engine)
{
    engine->is_informed |= engine->has_knowledge;
    if (engine->is_stopping || !engine->is_informed)
        return 0;
    leases_check(engine);
    int64_t next_wake = timers_fire(engine);
    outbox_send(engine);
    int64_t next_admission = gates_work(engine);
    dispatch_work(engine);
    return next_wake == 0 || (next_admission != 0 && next_admission < next_wake) ? next_admission : next_wake;
}

int64_t engine_turn(Engine *engine)
{
    int64_t next_wake;
    int64_t next_alarm;
    int64_t next_asking;
    int64_t next_revocation;
    int64_t next_inquiry;
    bool has_moved;
    do {
        FOR_EACH_LANE (lane, engine)
            store_thread_collect(lane->thread);
        stepping_work(engine);
        requests_release(engine);
        ring_alarms(engine);
        engine->must_go_on = false;
        next_wake = begin_work(engine);
        if (engine->is_stopping || engine->will_abandon_errands)
            errands_abandon(engine);
        if (engine->has_loose_watches)
            watches_note_moves(engine);
        next_alarm = ring_alarms(engine);
        next_asking = slots_ask_again(engine);
        next_inquiry = inquiries_check(engine);
        has_moved = readers_collect(engine);
        damages_work(engine->damages);
        has_moved |= lender_work(engine);
        has_moved |= lanes_finish_release(engine, &next_revocation);
        has_moved |= stepping_work(engine);
        has_moved |= requests_release(engine) || engine->must_go_on || stepping_is_due(engine);
        if (!has_moved) {
            batches_start(engine);
            borrower_forward_writes(engine);
            peers_flush(engine);
        }
    } while (has_moved || (engine->host.wake == NULL && !lanes_are_idle(engine)));

    int64_t sleep = next_wake != 0 ? SLEEP_MAX : -1;
    int64_t steady = engine_steady(engine);
    shorten_sleep(&sleep, next_asking, steady);
    shorten_sleep(&sleep, next_inquiry, steady);
    shorten_sleep(&sleep, next_revocation, steady);
    shorten_sleep(&sleep, next_wake, engine_now(engine));
    shorten_sleep(&sleep, next_alarm, steady);
    shorten_sleep(&sleep, engine->is_stopping || !engine->is_informed ? 0 : engine->next_lease_check, steady);
    return sleep;
}

/* The hints say what is outstanding: a turn until it is answered, and a task until it is reported. */
#include "engine/outlook.h"

#include "core/hints.h"
#include "engine/gates/keepers.h"
#include "engine/internal.h"
#include "engine/queries.h"

typedef struct {
    Job job;
    void (*read)(Store *store, void *data);
    void *data;
} Read;

typedef struct {
    Engine *engine;
    const GArray *resting;
    Outlook outlook;
} Survey;

static void run_read(Job *job, Store *store)
{
    ((Read *)job)->read(store, ((Read *)job)->data);
}

static void finish_read(G_GNUC_UNUSED Job *job)
{
}

void engine_read_now(Engine *engine, void (*read)(Store *store, void *data), void *data)
{
    g_assert(engine->host.wake == NULL);
    Read job = {{.run = run_read, .done = finish_read}, read, data};
    engine_run(engine, &job.job);
    store_thread_kick(engine->served_by[0]->thread);
    store_thread_collect(engine->served_by[0]->thread);
}

/* One that has been asked to stop is expected to, whatever it has said before. */
static bool is_resting(const Engine *engine, Store *store, const AttemptId *attempt)
{
    const Slot *slot = cache_find(&engine->cache, &attempt->id.address);
    bool is_cached = slot != NULL && slot->record != NULL;
    g_autoptr(Record) loaded = is_cached ? NULL : query_record(store, &attempt->id.address, false, NULL);
    const Record *record = is_cached ? slot->record : loaded;
    const Step *task = record == NULL ? NULL : record_step(record, attempt->step);
    return task != NULL && record->run.ordinal == attempt->id.ordinal && task->phase == PHASE_RUNNING &&
           task->attempt == attempt->attempt && task->lease == 0 && !record_is_winding_down(record);
}

static void survey_hints(Store *store, void *data)
{
    Survey *survey = data;
    static const char LETTERS[] =
        GROUP_DECISIONS GROUP_TASKS GROUP_JOBS GROUP_OUTBOX GROUP_LEASE_HOLDS GROUP_AGENT_HOLDS GROUP_INCIDENTS;
    g_autoptr(GArray) groups = group_counts_new();
    for (const char *letter = LETTERS; *letter != 0; letter++) {
        if (!store->ops->count_groups(store, (char[]){*letter, 0}, groups, NULL))
            return;
    }
    int64_t running = 0;
    FOR_EACH_IN (GroupCount, count, groups) {
        char letter = count->group->data[0];
        if (letter == GROUP_INCIDENTS[0])
            survey->outlook.has_incidents = true;
        else if (letter == GROUP_AGENT_HOLDS[0])
            running += count->count;
        else if ((letter != GROUP_DECISIONS[0] && letter != GROUP_TASKS[0]) ||
                 engine_serves(survey->engine, count->group))
            return;
    }
    if (running > survey->resting->len)
        return;
    FOR_EACH_IN (AttemptId, attempt, survey->resting)
        running -= is_resting(survey->engine, store, attempt);
    survey->outlook.is_quiet = running <= 0;
}

void engine_prepare_outlook(Engine *engine)
{
    gates_look_now(engine);
}

Outlook engine_outlook(Engine *engine, const GArray *resting)
{
    Survey survey = {engine, resting, {0}};
    engine_read_now(engine, survey_hints, &survey);
    survey.outlook.is_quiet &= timers_have_fired(engine, engine_now(engine));
    const HintKey *wake = feed_peek(engine->wakes);
    int64_t admission = gates_next_due(engine);
    survey.outlook.next_due = MIN(wake != NULL ? wake->order : TIME_MAX, admission != 0 ? admission : TIME_MAX);
    return survey.outlook;
}

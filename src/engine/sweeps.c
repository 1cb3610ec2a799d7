#include "engine/sweeps.h"

#include "core/hints.h"
#include "engine/jobs.h"
#include "engine/work/worker_internal.h"

#define JOBS_AT_ONCE 64
/* A retry with no pace of its own waits for agents that are behind, and then does only this many a second. */
#define YIELDING_COMMANDS 16
/* Other work waits for a round's commands at each of its own commits. So a round of an index has this many, and as many
 * again for each millisecond that a commit takes anyway. */
#define BRIEF_ROUND_COMMANDS 32
#define LEASE (3 * SECOND)
#define PAUSE_MIN 50

struct Sweep {
    Request renewal;
    Engine *engine;
    AttemptId attempt;
    const SweepOps *ops;
    void *work;
    double per_second;
    bool is_paused;
    int64_t began;
    int64_t sent;
    Text *queue; /* That its latest retry went to. */
    int64_t sent_at;
    int64_t renewed_at;
    int64_t quickest_renewal;
};

static Command report(const Sweep *sweep, CommandKind kind)
{
    return (Command){
        .kind = kind, .target = sweep->attempt.id, .step = sweep->attempt.step, .attempt = sweep->attempt.attempt};
}

static void end(Sweep *sweep, CommandKind kind, Text *result)
{
    Engine *engine = sweep->engine;
    Command command = report(sweep, kind);
    command.value = result;
    engine_insist(engine, command);
    if (!engine->is_stopping)
        worker_add_credit(engine->job_worker, CREDIT_TASKS, 1);
    if (sweep->work != NULL)
        sweep->ops->end(sweep->work);
    text_unref(sweep->queue);
    g_free(sweep);
}

void sweep_complete(Sweep *sweep, Text *result)
{
    end(sweep, COMMAND_COMPLETE, result);
}

static void begin_round(void *data)
{
    Sweep *sweep = data;
    sweep->renewed_at = engine_steady(sweep->engine);
    if (sweep->engine->is_stopping)
        end(sweep, COMMAND_RELEASE, NULL);
    else
        engine_submit(sweep->engine, &sweep->renewal);
}

void sweep_go_on(Sweep *sweep, size_t sent, int64_t pause)
{
    sweep->sent += (int64_t)sent;
    engine_after(sweep->engine, pause, begin_round, sweep);
}

void sweep_wait(Sweep *sweep, int64_t pause)
{
    sweep->began = engine_steady(sweep->engine) + pause;
    sweep->sent = 0;
    sweep_go_on(sweep, 0, pause);
}

void sweep_note_queue(Sweep *sweep, Text *queue)
{
    text_unref(sweep->queue);
    sweep->queue = queue;
    sweep->sent_at = engine_steady(sweep->engine);
}

Engine *sweep_engine(const Sweep *sweep)
{
    return sweep->engine;
}

PartitionSet sweep_outage(const Sweep *sweep)
{
    PartitionSet down = NO_PARTITIONS;
    for (unsigned partition = 0; partition < PARTITIONS; partition++) {
        if (sweep->engine->holder_of[partition] == NODE_DOWN)
            partitions_add(&down, partition);
    }
    return down;
}

static void look_at_job(Request *request, const Record *job)
{
    Sweep *sweep = (Sweep *)request;
    Engine *engine = sweep->engine;
    sweep->is_paused = job->run.paused != 0;
    if (sweep->work == NULL) {
        bool is_bulk = text_is(job->workflow, BULK_JOB);
        sweep->ops = is_bulk ? engine->bulk_ops : &INDEX_SWEEP;
        sweep->work = sweep->ops->begin(is_bulk ? engine->bulk_context : engine, sweep, job, &sweep->per_second);
        sweep->began = engine_steady(engine);
    }
    if (sweep->ops->look != NULL)
        sweep->ops->look(sweep->work, job);
}

static int64_t count_unpaced(const Sweep *sweep)
{
    return sweep->ops == &INDEX_SWEEP ? BRIEF_ROUND_COMMANDS * (1 + sweep->quickest_renewal) : ROUND_COMMANDS;
}

/* How many the next round may take. If none, it may lengthen `pause`. */
static size_t count_allowed(Sweep *sweep, int64_t *pause)
{
    int64_t now = engine_steady(sweep->engine);
    double rate = sweep->per_second / SECOND;
    if (rate == 0 && sweep->queue != NULL && dispatch_is_behind(sweep->engine, sweep->queue))
        return now - sweep->sent_at < SECOND ? 0 : YIELDING_COMMANDS;
    /* After an outage it makes up for a second at most. */
    sweep->sent = MAX(sweep->sent, (int64_t)(rate * (double)(now - SECOND - sweep->began)));
    double allowed =
        rate == 0 ? (double)count_unpaced(sweep) : 1 + rate * (double)(now - sweep->began) - (double)sweep->sent;
    if (allowed < 1)
        *pause = (int64_t)CLAMP((1 - allowed) / rate + 1, PAUSE_MIN, SECOND);
    return (size_t)CLAMP(allowed, 0, ROUND_COMMANDS);
}

static void take_renewal(Request *request)
{
    Sweep *sweep = (Sweep *)request;
    g_autoptr(GError) error = g_steal_pointer(&request->verdict.error);
    if (error != NULL && error_is_passing(error)) {
        sweep_go_on(sweep, 0, RECOVERY_PAUSE);
        return;
    }
    if (error != NULL || sweep->is_paused) {
        end(sweep, COMMAND_RELEASE, NULL);
        return;
    }
    sweep->quickest_renewal = MIN(sweep->quickest_renewal, engine_steady(sweep->engine) - sweep->renewed_at);
    int64_t pause = PAUSE_MIN;
    size_t most = count_allowed(sweep, &pause);
    if (most == 0)
        sweep_go_on(sweep, 0, pause);
    else
        sweep->ops->round(sweep->work, most);
}

static void take_job(void *engine, const Assignment *assignment)
{
    Sweep *sweep = g_new(Sweep, 1);
    *sweep = (Sweep){.engine = engine, .attempt = assignment->attempt, .quickest_renewal = SECOND};
    sweep->renewal = (Request){.command = report(sweep, COMMAND_RENEW), .inspect = look_at_job, .done = take_renewal};
    begin_round(sweep);
}

void engine_serve_bulk_jobs(Engine *engine, const SweepOps *ops, void *context)
{
    engine->bulk_ops = ops;
    engine->bulk_context = context;
}

void jobs_init(Engine *engine)
{
    static const WorkerOps OPS = {.assign = take_job};
    g_autoptr(Text) name = text_from("pawl");
    g_autoptr(Text) group = text_from(GROUP_JOBS);
    engine->job_worker = worker_new(engine, &OPS, engine, NULL, name, LEASE);
    worker_serve_group(engine->job_worker, group, (Terms){.lease = LEASE});
    worker_add_credit(engine->job_worker, CREDIT_TASKS, JOBS_AT_ONCE);
    worker_start(engine->job_worker);
}

#include "engine/retry.h"

#include "core/hints.h"
#include "engine/worker.h"

#include <jansson.h>

#define JOBS_AT_ONCE 16
/* Each round waits for its commit, so other work is never behind more than this many retries. */
#define ROUND_INCIDENTS 256
#define LEASE (3 * SECOND)
#define PAUSE_MIN 50

/* A round renews the lease, reads the next incidents, and retries them. */
typedef struct {
    Request renewal;
    Job read;
    Engine *engine;
    AttemptId attempt;
    RetryPlan plan;
    bool is_paused;
    int64_t began;
    int64_t tried;
    HintScan scan;
    GArray *hints;
    size_t unanswered;
    bool must_repeat;
} Retry;

typedef struct {
    Request request;
    Retry *retry;
} OneRetry;

bool retry_plan_measure(RetryPlan *plan, Store *store, int64_t limit, int64_t now, GError **error)
{
    g_autoptr(GArray) groups = query_incident_groups(store, &plan->filter, error);
    if (groups == NULL)
        return false;
    int64_t total = groups_total(groups);
    plan->matched = MIN(total, limit);
    /* The newest of those that match: the last of the oldest `limit`, or the first of all from the end. */
    HintScan scan = limit < total ? (HintScan){NULL, HINT_KEY_FIRST, HINT_KEY_LAST, (size_t)limit}
                                  : (HintScan){NULL, HINT_KEY_LAST, HINT_KEY_FIRST, 1};
    g_autoptr(GArray) hints = query_hints(store, groups, &scan, error);
    if (hints == NULL)
        return false;
    plan->last = hints->len > 0 ? g_array_index(hints, Hint, hints->len - 1).key : (HintKey){.order = now};
    return true;
}

Text *retry_plan_format(const RetryPlan *plan)
{
    g_autoptr(Text) last = hint_key_format(&plan->last);
    json_t *object = json_pack("{s:s*,s:s*,s:s*,s:f,s:I,s:s}", "group", text_string(plan->filter.group), "workflow",
                               text_string(plan->filter.workflow), "kind", text_string(plan->filter.kind), "perSecond",
                               plan->per_second, "matched", (json_int_t)plan->matched, "last", last->data);
    g_autofree char *json = json_dumps(object, JSON_COMPACT);
    json_decref(object);
    return text_from(json);
}

bool retry_plan_parse(const Text *input, RetryPlan *plan)
{
    json_t *object = input == NULL ? NULL : json_loadb(input->data, input->size, 0, NULL);
    const char *last = json_string_value(json_object_get(object, "last"));
    bool is_plan = last != NULL && hint_key_parse(last, &plan->last);
    plan->filter.group = text_from(json_string_value(json_object_get(object, "group")));
    plan->filter.workflow = text_from(json_string_value(json_object_get(object, "workflow")));
    plan->filter.kind = text_from(json_string_value(json_object_get(object, "kind")));
    plan->per_second = json_number_value(json_object_get(object, "perSecond"));
    plan->matched = json_integer_value(json_object_get(object, "matched"));
    json_decref(object);
    return is_plan;
}

static Command report(const Retry *retry, CommandKind kind)
{
    return (Command){
        .kind = kind, .target = retry->attempt.id, .step = retry->attempt.step, .attempt = retry->attempt.attempt};
}

static void end(Retry *retry, CommandKind kind)
{
    Engine *engine = retry->engine;
    Command command = report(retry, kind);
    if (kind == COMMAND_COMPLETE)
        command.value = text_printf("{\"matched\":%" PRId64 "}", retry->plan.matched);
    engine_insist(engine, command);
    if (!engine->is_stopping)
        worker_add_credit(engine->job_worker, CREDIT_TASKS, 1);
    incident_filter_clear(&retry->plan.filter);
    g_free(retry);
}

static void begin_round(void *data)
{
    Retry *retry = data;
    if (retry->engine->is_stopping)
        end(retry, COMMAND_RELEASE);
    else
        engine_submit(retry->engine, &retry->renewal);
}

static void finish_round(Retry *retry)
{
    bool is_last = !retry->must_repeat && retry->hints->len < retry->scan.limit;
    if (!retry->must_repeat && !is_last) {
        retry->scan.after = g_array_index(retry->hints, Hint, retry->hints->len - 1).key;
        is_last = hint_key_compare(&retry->scan.after, &retry->plan.last) == 0;
    }
    g_clear_pointer(&retry->hints, g_array_unref);
    if (is_last)
        end(retry, COMMAND_COMPLETE);
    else
        engine_after(retry->engine, retry->must_repeat ? RECOVERY_PAUSE : 0, begin_round, retry);
}

static void finish_one(Request *request)
{
    Retry *retry = ((OneRetry *)request)->retry;
    retry->must_repeat = retry->must_repeat || (request->verdict.error && error_is_passing(request->verdict.error));
    request_clear(request);
    g_free(request);
    if (--retry->unanswered == 0)
        finish_round(retry);
}

static Retry *retry_of_read(Job *job)
{
    return (Retry *)(void *)((char *)job - offsetof(Retry, read));
}

static void read_incidents(Job *job, Store *store)
{
    Retry *retry = retry_of_read(job);
    g_autoptr(GArray) groups = query_incident_groups(store, &retry->plan.filter, &job->error);
    retry->hints = groups == NULL ? NULL : query_hints(store, groups, &retry->scan, &job->error);
}

static void retry_incidents(Job *job)
{
    Retry *retry = retry_of_read(job);
    retry->must_repeat = job->error != NULL;
    g_clear_error(&job->error);
    retry->unanswered = array_size(retry->hints);
    retry->tried += (int64_t)retry->unanswered;
    if (retry->unanswered == 0) {
        finish_round(retry);
        return;
    }
    for (guint i = 0; i < retry->hints->len; i++) {
        const HintKey *key = &g_array_index(retry->hints, Hint, i).key;
        OneRetry *one = g_new(OneRetry, 1);
        *one = (OneRetry){
            .request.command = {.kind = COMMAND_RETRY,
                                .target.address = key->address,
                                .step = key->item,
                                .not_after = key->order},
            .request.done = finish_one,
            .retry = retry,
        };
        engine_submit(retry->engine, &one->request);
    }
}

static void look_at_job(Request *request, const Record *record)
{
    Retry *retry = (Retry *)request;
    retry->is_paused = record->run.paused;
    text_set(&retry->plan.filter.space, record->space);
}

static void go_on(Request *request)
{
    Retry *retry = (Retry *)request;
    g_autoptr(GError) error = g_steal_pointer(&request->verdict.error);
    if (error != NULL && error_is_passing(error)) {
        engine_after(retry->engine, RECOVERY_PAUSE, begin_round, retry);
        return;
    }
    if (error != NULL || retry->is_paused) {
        end(retry, COMMAND_RELEASE);
        return;
    }
    double rate = retry->plan.per_second / SECOND;
    double allowed = rate == 0
                         ? ROUND_INCIDENTS
                         : 1 + rate * (double)(engine_steady(retry->engine) - retry->began) - (double)retry->tried;
    if (allowed < 1) {
        engine_after(retry->engine, (int64_t)CLAMP((1 - allowed) / rate + 1, PAUSE_MIN, SECOND), begin_round, retry);
        return;
    }
    retry->scan.limit = (size_t)MIN(allowed, ROUND_INCIDENTS);
    engine_run(retry->engine, &retry->read);
}

static void take_job(void *engine, const Assignment *assignment)
{
    Retry *retry = g_new(Retry, 1);
    *retry = (Retry){
        .read = {.run = read_incidents, .done = retry_incidents},
        .engine = engine,
        .attempt = assignment->attempt,
        .began = engine_steady(engine),
    };
    retry->renewal = (Request){.command = report(retry, COMMAND_RENEW), .inspect = look_at_job, .done = go_on};
    retry_plan_parse(assignment->input, &retry->plan);
    retry->scan = (HintScan){.after = HINT_KEY_FIRST, .until = retry->plan.last};
    begin_round(retry);
}

void retry_init(Engine *engine)
{
    static const WorkerOps OPS = {.assign = take_job};
    g_autoptr(Text) name = text_from("pawl");
    g_autoptr(Text) group = text_from(GROUP_JOBS);
    engine->job_worker = worker_new(engine, &OPS, engine, NULL, name, LEASE);
    worker_serve_group(engine->job_worker, group, CREDIT_TASKS, NULL);
    worker_add_credit(engine->job_worker, CREDIT_TASKS, JOBS_AT_ONCE);
    worker_start(engine->job_worker);
}

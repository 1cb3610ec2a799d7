/* Starting jobs: retrying or killing by incident, and pausing a whole workflow. */
#include "api/http/instances/jobs.h"
#include "api/http/listing.h"
#include "api/http/routes.h"
#include "core/hints.h"
#include "engine/pauses.h"

/* A job that is over this soon is answered when it is, so that the caller sees its effect. */
#define JOB_WAIT_SECONDS 1
#define FAILURES_SHOWN 10

typedef struct {
    Job job;
    Exchange *exchange;
    JobPlan plan;
    int64_t limit;
    bool is_dry_run;
    GArray *incidents; /* For a dry run. */
    int64_t instances;
    Command command;
} Planning;

bool job_is_about_incidents(const JobPlan *plan)
{
    return plan->action == JOB_RETRY || plan->action == JOB_KILL;
}

int64_t job_read_limit(const Exchange *exchange)
{
    return body_integer(&exchange->body, "limit", 1, INT32_MAX, 0);
}

double job_read_pace(const Exchange *exchange)
{
    return body_number(&exchange->body, "perSecond", 0.001, 1e9, 0);
}

Answering job_answering(double per_second, void (*from_run)(GString *out, Engine *engine, const Record *job))
{
    return (Answering){.status = MHD_HTTP_OK, .from_run = from_run, .wait = per_second == 0 ? JOB_WAIT_SECONDS : 0};
}

void put_match(GString *out, int64_t matched, const InstanceId *job)
{
    put_object(out, NULL);
    put_int(out, "matched", matched);
    if (job != NULL)
        put_id(out, "id", job);
}

static void put_started_job(GString *out, G_GNUC_UNUSED Engine *engine, const Record *job)
{
    g_auto(JobPlan) plan = job_plan_of(job);
    InstanceId id = record_id(job);
    put_match(out, plan.matched, &id);
    end_object(out);
}

static void put_switch(GString *out, G_GNUC_UNUSED const Command *command, const Verdict *verdict)
{
    put_match(out, verdict->count, NULL);
    end_object(out);
}

static void measure(Job *job, Store *store)
{
    Planning *planning = (Planning *)job;
    int64_t limit = planning->limit == 0 ? INT64_MAX : planning->limit;
    if (!job_plan_measure(&planning->plan, store, limit, &job->error) || !planning->is_dry_run ||
        !job_is_about_incidents(&planning->plan))
        return;
    planning->incidents = job_plan_incidents(&planning->plan, store, &job->error);
    g_autoptr(GHashTable) addresses = address_table_new(NULL);
    for (guint i = 0; i < array_size(planning->incidents); i++)
        g_hash_table_add(addresses, &g_array_index(planning->incidents, Hint, i).key.address);
    planning->instances = g_hash_table_size(addresses);
}

static void planning_free(Planning *planning)
{
    g_clear_error(&planning->job.error);
    g_clear_pointer(&planning->incidents, g_array_unref);
    job_plan_clear(&planning->plan);
    command_clear(&planning->command);
    g_free(planning);
}

void put_rehearsal(GString *out, const RehearsalReport *report)
{
    put_object(out, "rehearsal");
    put_int(out, "clean", report->clean);
    put_int(out, "failing", report->failing);
    put_int(out, "unchecked", report->unchecked);
    put_int(out, "steps", report->steps);
    put_int(out, "unserved", report->unserved);
    put_int(out, "paused", report->paused);
    put_array(out, "failures");
    for (guint i = 0; i < MIN(report->failures->len, FAILURES_SHOWN); i++) {
        const RehearsalFailure *failure = report->failures->pdata[i];
        put_object(out, NULL);
        put_text(out, "kind", failure->kind);
        put_text(out, "message", failure->message);
        put_int(out, "count", failure->count);
        put_text(out, "build", failure->build);
        put_id(out, "instance", &failure->instance);
        end_object(out);
    }
    end_array(out);
    end_object(out);
}

static void answer_without_job(void *data, const RehearsalReport *report)
{
    Planning *planning = data;
    bool has_incidents = job_is_about_incidents(&planning->plan);
    GString *out = g_string_new(NULL);
    put_match(out, planning->plan.matched, has_incidents ? &(InstanceId){0} : NULL);
    if (has_incidents && planning->is_dry_run)
        put_int(out, "instances", planning->instances);
    if (report != NULL)
        put_rehearsal(out, report);
    end_object(out);
    respond_json(planning->exchange, MHD_HTTP_OK, out);
    planning_free(planning);
}

static void start_job(Planning *planning)
{
    Command *command = &planning->command;
    Answering answering = {.status = MHD_HTTP_OK};
    if (command->kind == COMMAND_SWITCH) {
        command->value = job_plan_format(&planning->plan);
        command->count = planning->plan.matched;
        answering.from_verdict = put_switch;
    } else {
        command->input = job_plan_format(&planning->plan);
        answering = job_answering(planning->plan.per_second, put_started_job);
    }
    exchange_submit(planning->exchange, command, answering);
    planning_free(planning);
}

static void go_ahead(Job *job)
{
    Planning *planning = (Planning *)job;
    bool has_gaps = !partitions_are_none(job->gaps);
    planning->exchange->missing = job->gaps;
    /* What could not be counted is taken up to this moment, once it can be reached. */
    int64_t now = engine_now(planning->exchange->engine);
    if (has_gaps && planning->plan.last.order < now)
        planning->plan.last = (HintKey){.order = now};
    /* With an Idempotency-Key even an empty job is recorded, so that its repeat stays empty. */
    bool is_needless = job_is_about_incidents(&planning->plan) && planning->plan.matched == 0 && !has_gaps &&
                       planning->command.id == NULL;
    if (job->error != NULL) {
        respond_error(planning->exchange, job->error, NULL);
        planning_free(planning);
    } else if (planning->is_dry_run && planning->plan.action == JOB_RETRY) {
        engine_rehearse(planning->exchange->engine, g_steal_pointer(&planning->incidents), answer_without_job,
                        planning);
    } else if (planning->is_dry_run || is_needless) {
        answer_without_job(planning, NULL);
    } else {
        start_job(planning);
    }
}

static void aim_at_switch(const JobPlan *plan, Command *command)
{
    command->kind = COMMAND_SWITCH;
    command->record_kind = RECORD_PAUSE;
    command->starts = plan->action == JOB_PAUSE;
    command->name = job_name(plan->action);
    command->workflow = job_name(JOB_PAUSE);
    command->key = text_ref(plan->filter.workflow);
    command->target.address = pause_address(command->space, plan->filter.workflow);
}

static void plan_job(Exchange *exchange, JobAction action)
{
    const Body *body = &exchange->body;
    Planning *planning = g_new(Planning, 1);
    *planning = (Planning){
        .job = {.run = measure, .done = go_ahead},
        .exchange = exchange,
        .plan = {.action = action, .filter.space = text_ref(exchange->space)},
        .command = exchange_command(exchange, COMMAND_START),
    };
    IncidentFilter *filter = &planning->plan.filter;
    filter->group = body_text(body, "group", input_name);
    filter->workflow = body_text(body, "workflow", input_name);
    filter->kind = body_text(body, "kind", input_name);
    if (filter->kind != NULL)
        input_choice("the field \"kind\"", filter->kind, INCIDENT_KINDS, &exchange->error);
    planning->limit = job_read_limit(exchange);
    /* Only all partitions together can tell which are the oldest. */
    planning->job.takes_gaps = planning->limit == 0;
    planning->plan.per_second = job_read_pace(exchange);
    planning->is_dry_run = body_flag(body, "dryRun");
    if (job_is_about_incidents(&planning->plan)) {
        planning->command.record_kind = RECORD_JOB;
        planning->command.workflow = job_name(action);
        exchange_aim_start(exchange, &planning->command);
    } else {
        body_require(body, "workflow");
        aim_at_switch(&planning->plan, &planning->command);
    }
    if (exchange->error != NULL)
        planning_free(planning);
    else
        engine_run(exchange->engine, &planning->job);
}

void post_incidents_retry(Exchange *exchange)
{
    plan_job(exchange, JOB_RETRY);
}

void post_incidents_kill(Exchange *exchange)
{
    plan_job(exchange, JOB_KILL);
}

void post_workflow_pause(Exchange *exchange)
{
    plan_job(exchange, JOB_PAUSE);
}

void post_workflow_resume(Exchange *exchange)
{
    plan_job(exchange, JOB_RESUME);
}

/* POST /v1/jobs: an action on all the instances that a filter takes. */
#include "api/http/instances/jobs.h"
#include "api/http/instances/views.h"
#include "api/http/routes.h"
#include "api/http/search/call.h"
#include "core/hints.h"
#include "engine/jobs.h"
#include "search/bulk/strokes.h"

typedef struct {
    SearchCall call;
    BulkPlan plan;
    Command command;
    bool is_dry_run;
    /* A dry run tries the oldest matches. */
    Strokes strokes;
    BulkOutcome outcome;
    GArray *tried;
} Planning;

static void planning_free(Planning *planning)
{
    search_clear(&planning->call.search);
    bulk_plan_clear(&planning->plan);
    command_clear(&planning->command);
    bulk_outcome_clear(&planning->outcome);
    g_clear_pointer(&planning->strokes.incidents, g_array_unref);
    g_clear_pointer(&planning->tried, g_array_unref);
    g_free(planning);
}

void put_bulk_job(GString *out, const Record *job)
{
    g_auto(BulkPlan) plan = bulk_plan_of(job);
    g_auto(BulkPlace) place = bulk_place_load(job->run.place);
    put_string(out, "action", BULK_ACTION_NAMES[plan.action]);
    put_text(out, "q", plan.asked);
    put_text(out, "name", plan.name);
    put_text(out, "to", plan.to);
    put_real(out, "perSecond", plan.per_second == 0 ? NAN : plan.per_second);
    put_int(out, "matched", plan.matched);
    put_int(out, "remaining", job->run.end == STATE_COMPLETED ? 0 : MAX(plan.matched - job->run.progress, 0));
    put_int(out, "changed", place.outcome.changed);
    put_int(out, "skipped", place.outcome.skipped);
    put_int(out, "failed", place.outcome.failed);
    put_array(out, "failures");
    for (guint i = 0; i < place.outcome.failures->len; i++) {
        const BulkFailure *failure = &g_array_index(place.outcome.failures, BulkFailure, i);
        put_object(out, NULL);
        put_text(out, "message", failure->message);
        put_int(out, "count", failure->count);
        put_id(out, "instance", &failure->instance);
        end_object(out);
    }
    end_array(out);
}

static void put_started_job(GString *out, G_GNUC_UNUSED Engine *engine, const Record *job)
{
    put_job(out, job);
}

static void answer_without_job(void *data, const RehearsalReport *report)
{
    Planning *planning = data;
    GString *out = g_string_new(NULL);
    put_match(out, planning->plan.matched, &(InstanceId){0});
    if (planning->is_dry_run)
        put_int(out, "instances", planning->plan.matched);
    if (report != NULL) {
        RehearsalReport whole = *report;
        whole.unchecked += planning->plan.matched - planning->outcome.changed - planning->outcome.failed;
        put_rehearsal(out, &whole);
    }
    end_object(out);
    respond_json(planning->call.exchange, MHD_HTTP_OK, out);
    planning_free(planning);
}

static void report_migrations(Strokes *strokes)
{
    const BulkOutcome *outcome = strokes->outcome;
    g_autoptr(GPtrArray) failures = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < outcome->failures->len; i++) {
        const BulkFailure *own = &g_array_index(outcome->failures, BulkFailure, i);
        RehearsalFailure failure = {.message = own->message, .instance = own->instance, .count = own->count};
        g_ptr_array_add(failures, g_memdup2(&failure, sizeof failure));
    }
    answer_without_job(strokes->context,
                       &(RehearsalReport){.clean = outcome->changed, .failing = outcome->failed, .failures = failures});
}

static int compare_groups(gconstpointer a, gconstpointer b)
{
    return text_compare(((const Hint *)a)->group, ((const Hint *)b)->group);
}

static void rehearse_retries(Strokes *strokes)
{
    GArray *incidents = g_steal_pointer(&strokes->incidents);
    g_array_sort(incidents, compare_groups);
    for (guint i = 1; i < incidents->len; i++) {
        Hint *incident = &g_array_index(incidents, Hint, i);
        if (text_equal(incident->group, incident[-1].group))
            text_set(&incident->group, incident[-1].group);
    }
    engine_rehearse(strokes->engine, incidents, answer_without_job, strokes->context);
}

static void try_oldest(Planning *planning)
{
    const Search *search = &planning->call.search;
    planning->outcome = bulk_outcome_new();
    planning->tried = g_array_new(FALSE, FALSE, sizeof(InstanceId));
    for (guint i = 0; i < search->hits->len; i++)
        g_array_append_val(planning->tried, g_array_index(search->hits, Hit, i).id);
    planning->strokes = (Strokes){
        .engine = planning->call.exchange->engine,
        .plan = &planning->plan,
        .filter = search->filter,
        .outcome = &planning->outcome,
        .done = planning->plan.action == BULK_RETRY ? rehearse_retries : report_migrations,
        .context = planning,
        .incidents = hint_array_new(),
    };
    if (planning->tried->len > 0)
        strokes_send(&planning->strokes, planning->tried);
    else
        planning->strokes.done(&planning->strokes);
}

static void go_ahead(SearchCall *call)
{
    Planning *planning = (Planning *)call;
    BulkPlan *plan = &planning->plan;
    Search *search = &call->search;
    bool has_gaps = !partitions_are_none(search->gaps);
    /* Only all partitions together can tell which are the oldest. */
    if (search->error == NULL && has_gaps && plan->limit != 0)
        partitions_fail(search->gaps, "a limit needs all of them", &search->error);
    call->exchange->missing = search->gaps;
    plan->matched = plan->limit == 0 ? search->total : MIN(search->total, plan->limit);
    /* With an Idempotency-Key even an empty job is recorded, so that its repeat stays empty. */
    bool is_needless = plan->matched == 0 && !has_gaps && planning->command.id == NULL;
    if (search->error != NULL) {
        respond_error(call->exchange, search->error, NULL);
        planning_free(planning);
    } else if (search->limit > 0) {
        try_oldest(planning);
    } else if (planning->is_dry_run || is_needless) {
        answer_without_job(planning, NULL);
    } else {
        planning->command.input = bulk_plan_format(plan);
        exchange_submit(call->exchange, &planning->command, job_answering(plan->per_second, put_started_job));
        planning_free(planning);
    }
}

/* Refuses a field that only another action takes. */
static void check_owner(Exchange *exchange, const BulkPlan *plan, const char *field, BulkAction owner)
{
    if (plan->action != owner && body_has(&exchange->body, field))
        fail(&exchange->error, PAWL_ERROR_INVALID, "the field \"%s\" is only for the action \"%s\"", field,
             BULK_ACTION_NAMES[owner]);
}

static void read_plan(Exchange *exchange, BulkPlan *plan)
{
    const Body *body = &exchange->body;
    body_require(body, "action");
    g_autoptr(Text) action = body_text(body, "action", input_name);
    if (action != NULL)
        input_choice("the field \"action\"", action, BULK_ACTION_NAMES, &exchange->error);
    plan->action = bulk_action_named(text_string(action));
    plan->asked = body_text(body, "q", input_any);
    if (exchange->error == NULL &&
        (plan->asked == NULL || strspn(plan->asked->data, " \t\r\n\f\v") == plan->asked->size))
        fail(&exchange->error, PAWL_ERROR_INVALID,
             "the field \"q\" is required. To mean every instance, say so with the filter: id exists");
    plan->limit = job_read_limit(exchange);
    plan->per_second = job_read_pace(exchange);
    check_owner(exchange, plan, "name", BULK_SEND);
    check_owner(exchange, plan, "data", BULK_SEND);
    check_owner(exchange, plan, "to", BULK_MIGRATE);
    check_owner(exchange, plan, "reason", BULK_CANCEL);
    if (plan->action == BULK_SEND || plan->action == BULK_MIGRATE)
        body_require(body, plan->action == BULK_SEND ? "name" : "to");
    plan->name = body_text(body, "name", input_name);
    plan->to = body_text(body, "to", input_key);
    plan->data = plan->action == BULK_SEND ? body_value(body, "data") : body_text(body, "reason", input_reason);
    if (text_size(plan->data) > BULK_DATA_BYTES_MAX)
        fail(&exchange->error, PAWL_ERROR_TOO_LARGE,
             "the data of an event for many instances has %zu bytes of JSON, and the limit is %zu", plan->data->size,
             BULK_DATA_BYTES_MAX);
}

static bool prepare_search(Planning *planning, Exchange *exchange)
{
    BulkPlan *plan = &planning->plan;
    Mistake mistake = {.position = SIZE_MAX};
    if (!bulk_plan_narrow(plan, exchange->engine, &mistake, &exchange->error) && mistake.position != SIZE_MAX)
        respond_mistake(exchange, mistake);
    Search *search = &planning->call.search;
    if (exchange->error != NULL || !bulk_plan_search(plan, search, &exchange->error))
        return false;
    search->counts = true;
    if (planning->is_dry_run && (plan->action == BULK_RETRY || plan->action == BULK_MIGRATE))
        search->limit = (size_t)(plan->limit == 0 ? BULK_TRIED_MAX : MIN(plan->limit, BULK_TRIED_MAX));
    return true;
}

void post_job(Exchange *exchange)
{
    Planning *planning = g_new(Planning, 1);
    *planning = (Planning){
        .call.exchange = exchange,
        .plan = {.space = text_ref(exchange->space), .now = engine_now(exchange->engine)},
        .command = exchange_command(exchange, COMMAND_START),
        .is_dry_run = body_flag(&exchange->body, "dryRun"),
    };
    read_plan(exchange, &planning->plan);
    planning->command.record_kind = RECORD_JOB;
    planning->command.workflow = text_from(BULK_JOB);
    exchange_aim_start(exchange, &planning->command);
    if (exchange->error == NULL && prepare_search(planning, exchange))
        search_call_run(&planning->call, go_ahead);
    else
        planning_free(planning);
}

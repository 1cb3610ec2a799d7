/* Listing incidents by cause, and retrying many at once. */
#include "api/http/commands.h"
#include "api/http/listing.h"
#include "api/http/routes.h"
#include "engine/retry.h"

/* A retry that is over this soon is answered when it is, so that the caller sees its effect. */
#define RETRY_WAIT_SECONDS 1

static const char *const INCIDENT_KINDS[] = {"ModifiedDecider", "WorkflowError", "TaskFailed", "TaskTimedOut",
                                             "TaskLost",        "ChildRefused",  NULL};

typedef struct {
    Job job;
    Exchange *exchange;
    RetryPlan plan;
    int64_t limit;
    int64_t now;
    bool is_dry_run;
    Command start;
} Planning;

static bool find_end(Store *store, const Text *group, bool is_last, HintKey *key, GError **error)
{
    g_autoptr(GArray) keys = g_array_new(FALSE, FALSE, sizeof(HintKey));
    HintScan scan = {group, is_last ? HINT_KEY_LAST : HINT_KEY_FIRST, is_last ? HINT_KEY_FIRST : HINT_KEY_LAST, 1};
    bool is_read = store->ops->scan(store, &scan, keys, error);
    *key = keys->len > 0 ? g_array_index(keys, HintKey, 0) : (HintKey){0};
    return is_read;
}

static bool put_group(Listing *listing, Store *store, const GroupCount *group, GError **error)
{
    HintKey first;
    HintKey last;
    if (!find_end(store, group->group, false, &first, error) || !find_end(store, group->group, true, &last, error))
        return false;
    const Record *record = listing_record(listing, store, &last.address, error);
    const Step *step = record == NULL ? NULL : record_step(record, last.item);
    if (step == NULL)
        return record != NULL;
    g_autoptr(Text) label = incident_group_label(group->group);
    InstanceId id = record_id(record);
    GString *out = listing->out;
    put_object(out, NULL);
    put_text(out, "group", label);
    put_text(out, "kind", step->incident.kind);
    put_text(out, "workflow", record_incident_workflow(record));
    put_text(out, "version", record->run.version);
    put_text(out, "name", step->name);
    put_text(out, "message", step->incident.message);
    put_int(out, "count", group->count);
    put_time(out, "firstAt", first.order);
    put_time(out, "lastAt", last.order);
    put_id(out, "instance", &id);
    end_object(out);
    listing->count++;
    return true;
}

static int compare_largest_first(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const GroupCount *)b)->count, ((const GroupCount *)a)->count);
}

static bool write_incidents(Listing *listing, Store *store, GError **error)
{
    int64_t next;
    if (!listing_offset(listing, &next, error))
        return false;
    g_autoptr(GArray) groups =
        query_incident_groups(store, &(IncidentFilter){listing->space, listing->workflow, listing->kind, NULL}, error);
    if (groups == NULL)
        return false;
    g_array_sort(groups, compare_largest_first);
    for (; next < groups->len && !listing_is_full(listing); next++) {
        if (!put_group(listing, store, &g_array_index(groups, GroupCount, next), error))
            return false;
    }
    listing->next = next < groups->len ? text_printf("%" PRId64, next) : NULL;
    return true;
}

void get_incidents(Exchange *exchange)
{
    Listing *listing = listing_new(exchange, write_incidents);
    listing->workflow = query_text(exchange, "workflow", input_name);
    listing->kind = query_choice(exchange, "kind", INCIDENT_KINDS);
    listing_run(listing);
}

static void put_match(GString *out, int64_t matched, const InstanceId *job)
{
    put_object(out, NULL);
    put_int(out, "matched", matched);
    put_id(out, "id", job);
    end_object(out);
}

static void put_retry(GString *out, const Record *job)
{
    RetryPlan plan = {0};
    InstanceId id = record_id(job);
    retry_plan_parse(job->run.input, &plan);
    put_match(out, plan.matched, &id);
    incident_filter_clear(&plan.filter);
}

static void measure(Job *job, Store *store)
{
    Planning *planning = (Planning *)job;
    retry_plan_measure(&planning->plan, store, planning->limit, planning->now, &job->error);
}

static void planning_free(Planning *planning)
{
    g_clear_error(&planning->job.error);
    incident_filter_clear(&planning->plan.filter);
    command_clear(&planning->start);
    g_free(planning);
}

static void start_retry(Job *job)
{
    Planning *planning = (Planning *)job;
    /* With an Idempotency-Key even an empty retry is recorded, so that its repeat stays empty. */
    bool is_needless = planning->plan.matched == 0 && planning->start.id == NULL;
    if (job->error != NULL) {
        respond_error(planning->exchange, job->error, NULL);
    } else if (planning->is_dry_run || is_needless) {
        GString *out = g_string_new(NULL);
        put_match(out, planning->plan.matched, &(InstanceId){0});
        respond_json(planning->exchange, MHD_HTTP_OK, out);
    } else {
        planning->start.input = retry_plan_format(&planning->plan);
        exchange_submit(planning->exchange, &planning->start,
                        (Answering){.status = MHD_HTTP_OK,
                                    .from_run = put_retry,
                                    .wait = planning->plan.per_second == 0 ? RETRY_WAIT_SECONDS : 0});
        planning->start = (Command){0};
    }
    planning_free(planning);
}

void post_incidents_retry(Exchange *exchange)
{
    const Body *body = &exchange->body;
    Planning *planning = g_new0(Planning, 1);
    IncidentFilter *filter = &planning->plan.filter;
    planning->job = (Job){.run = measure, .done = start_retry};
    planning->exchange = exchange;
    planning->now = engine_now(exchange->engine);
    filter->space = text_ref(exchange->space);
    filter->group = body_text(body, "group", input_name);
    filter->workflow = body_text(body, "workflow", input_name);
    filter->kind = body_text(body, "kind", input_name);
    if (filter->kind != NULL)
        input_choice("the field \"kind\"", filter->kind, INCIDENT_KINDS, &exchange->error);
    planning->limit = body_integer(body, "limit", 1, INT32_MAX, INT64_MAX);
    planning->plan.per_second = body_number(body, "perSecond", 0.001, 1e9, 0);
    planning->is_dry_run = body_flag(body, "dryRun");
    planning->start = exchange_command(exchange, COMMAND_START);
    planning->start.record_kind = RECORD_JOB;
    planning->start.workflow = text_from(RETRY_JOB);
    exchange_aim_start(exchange, &planning->start);
    if (exchange->error != NULL)
        planning_free(planning);
    else
        engine_run(exchange->engine, &planning->job);
}

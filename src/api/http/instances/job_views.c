/* How jobs stand, one or all. */
#include "api/http/instances/jobs.h"
#include "api/http/listing.h"
#include "api/http/routes.h"
#include "core/hints.h"

static void put_index_job(GString *out, const Record *job, const JobPlan *plan)
{
    int64_t remaining = job->run.end == STATE_COMPLETED ? 0 : MAX(plan->matched - job->run.progress, 0);
    put_string(out, "action", job_action_name(plan->action));
    put_real(out, "perSecond", plan->per_second == 0 ? NAN : plan->per_second);
    put_int(out, "matched", plan->matched);
    put_real(out, "remaining", job_is_about_incidents(plan) ? (double)remaining : NAN);
}

void put_job(GString *out, const Record *job)
{
    InstanceId id = record_id(job);
    bool is_bulk = text_is(job->workflow, BULK_JOB);
    g_auto(JobPlan) plan = is_bulk ? (JobPlan){0} : job_plan_of(job);
    put_object(out, NULL);
    put_id(out, "id", &id);
    put_string(out, "state", state_name(record_state(job)));
    if (is_bulk)
        put_bulk_job(out, job);
    else
        put_index_job(out, job, &plan);
    put_text(out, "group", plan.filter.group);
    put_text(out, "workflow", plan.filter.workflow);
    put_text(out, "kind", plan.filter.kind);
    put_time(out, "startedAt", job->run.started_at);
    put_time(out, "finishedAt", job->run.finished_at);
    end_object(out);
}

static bool put_stored_job(Listing *listing, Store *store, const InstanceId *id, GError **error)
{
    g_autoptr(Record) job = query_run(store, listing->space, id, error);
    if (job == NULL)
        return false;
    if (job->kind != RECORD_JOB)
        return !listing->is_single ||
               fail(error, PAWL_ERROR_NOT_FOUND, "the instance %s is not a job", id_format(id).text);
    if (!query_fill_if_stub(store, &id->address, job->run.input, error) ||
        !query_fill_if_stub(store, &id->address, job->run.place, error))
        return false;
    put_job(listing->out, job);
    listing->count++;
    return true;
}

static bool put_listed_job(Listing *listing, Store *store, const Hint *hint, GError **error)
{
    return put_stored_job(listing, store, &(InstanceId){hint->key.address, (uint32_t)hint->key.item}, error);
}

static GArray *find_jobs(void *listing, Store *store, GError **error)
{
    g_autoptr(GPtrArray) prefixes = g_ptr_array_new_with_free_func((GDestroyNotify)text_unref);
    for (JobAction action = 0; action <= JOB_ACTIONS; action++) {
        g_autoptr(Text) name = action < JOB_ACTIONS ? job_name(action) : text_from(BULK_JOB);
        g_ptr_array_add(prefixes, GROUP(GROUP_TASK_RUNS, ((const Listing *)listing)->space, name, NULL));
    }
    return query_prefixes(store, prefixes, error);
}

static bool write_jobs(Listing *listing, Store *store, GError **error)
{
    return listing->is_single ? put_stored_job(listing, store, &listing->id, error)
                              : listing_put_hints(listing, store, find_jobs, put_listed_job, error);
}

void get_jobs(Exchange *exchange)
{
    Listing *listing = listing_new(exchange, write_jobs);
    listing->is_single = exchange->id != NULL;
    if (listing->is_single && exchange->error == NULL)
        input_id(exchange->id, strlen(exchange->id), &listing->id, &exchange->error);
    listing_run(listing);
}

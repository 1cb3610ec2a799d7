/* Suspensions, job priorities and the history's time to live. */
#include "api/camunda/acts.h"
#include "api/camunda/catalog/handlers.h"
#include "api/http/commands.h"
#include "base/zone.h"
#include "engine/models/sweeps.h"

typedef struct {
    Request request;
    Rest *rest;
    CatalogChange *change;
    bool includes_jobs; /* Of a priority. */
} Setting;

int64_t read_lenient_date(Rest *rest, const char *name, const Text *text)
{
    int64_t time = 0;
    g_autoptr(Text) cycle = NULL;
    if (text_size(text) == 0 || *rest->error != NULL)
        return 0;
    if (!timer_first(TIMER_DATE, text->data, zone_local(), engine_now(rest->exchange->engine), &time, &cycle,
                     rest->error))
        g_prefix_error(rest->error, "the field \"%s\": ", name);
    return MAX(time, 1);
}

static void sweep_jobs(Rest *rest, const Text *job_definition, ActionKind action, int64_t number, int64_t due)
{
    g_autoptr(GPtrArray) ids = g_ptr_array_new_with_free_func((GDestroyNotify)text_unref);
    JobDefinition job;
    if (catalog_job_definition(rest->catalog, job_definition, &job))
        g_ptr_array_add(ids, text_ref(job.definition->id));
    sweep_instances(rest->exchange->engine, rest->exchange->space, ids,
                    &(SweepPlan){COMMAND_ACT, action, number, .job_definition = job_definition, .due = due},
                    answer_done, rest);
}

static void setting_free(Setting *setting)
{
    request_clear(&setting->request);
    g_free(setting);
}

static void finish_setting(Request *request)
{
    Setting *setting = (Setting *)request;
    const CatalogChange *change = setting->change;
    Rest *rest = setting->rest;
    const GError *error = request->verdict.error;
    if (error == NULL && change->suspension.reaches_instances && change->time == 0)
        sweep_after_suspension(rest->exchange->engine, rest->exchange->space, &change->suspension, answer_done, rest);
    else if (error == NULL && setting->includes_jobs)
        sweep_jobs(rest, change->id, ACTION_PRIORITY, change->number, 0);
    else
        answer_done(rest, error);
    setting_free(setting);
}

static Setting *setting_new(Rest *rest, CatalogChangeKind kind)
{
    Setting *setting = g_new(Setting, 1);
    *setting = (Setting){
        {.command = exchange_command(rest->exchange, COMMAND_ACT), .done = finish_setting}, rest, NULL, false};
    setting->change = catalog_change_attach(&setting->request.command, kind);
    return setting;
}

static void setting_submit(Setting *setting)
{
    if (*setting->rest->error == NULL)
        engine_submit(setting->rest->exchange->engine, &setting->request);
    else
        setting_free(setting);
}

/* Takes the texts of `suspension`, which says what it is about. */
static void suspend(Rest *rest, Suspension suspension)
{
    Setting *setting = setting_new(rest, CATALOG_SUSPEND);
    suspension.is_suspended = rest_flag(rest, rest->body, "suspended");
    suspension.reaches_instances =
        rest_flag(rest, rest->body, suspension.is_of_jobs ? "includeJobs" : "includeProcessInstances");
    g_autoptr(Text) date = rest_text(rest, rest->body, "executionDate");
    setting->change->time = read_lenient_date(rest, "executionDate", date);
    setting->change->suspension = suspension;
    setting_submit(setting);
}

void put_definition_suspended(Rest *rest)
{
    const Definition *definition = path_definition(rest);
    if (definition != NULL)
        suspend(rest, (Suspension){.definition = text_ref(definition->id)});
}

void put_definitions_suspended(Rest *rest)
{
    g_autoptr(Text) id = rest_text(rest, rest->body, "processDefinitionId");
    Text *key = rest_name(rest, rest->body, "processDefinitionKey", KEY_BYTES_MAX);
    if (*rest->error == NULL && (id != NULL || key == NULL))
        fail(rest->error, PAWL_ERROR_INVALID, "Only processDefinitionKey can be set here, and it must be");
    suspend(rest, (Suspension){.key = key, .is_in_any_tenant = true});
}

void put_job_definitions_suspended(Rest *rest)
{
    Suspension suspension = {.is_of_jobs = true};
    g_autoptr(Text) job_definition = rest_text(rest, rest->body, "jobDefinitionId");
    suspension.definition = rest_name(rest, rest->body, "processDefinitionId", KEY_BYTES_MAX);
    suspension.key = rest_name(rest, rest->body, "processDefinitionKey", KEY_BYTES_MAX);
    suspension.tenant = rest_name(rest, rest->body, "processDefinitionTenantId", NAME_BYTES_MAX);
    suspension.is_in_any_tenant =
        !rest_flag(rest, rest->body, "processDefinitionWithoutTenantId") && suspension.tenant == NULL;
    if (*rest->error == NULL && (job_definition != NULL || (suspension.definition == NULL) == (suspension.key == NULL)))
        fail(rest->error, PAWL_ERROR_INVALID,
             "Either processDefinitionId or processDefinitionKey must be set here, and no jobDefinitionId");
    suspend(rest, suspension);
}

static Text *path_job_definition(Rest *rest)
{
    Text *id = text_from(rest->segments[0]);
    if (!catalog_job_definition(rest->catalog, id, &(JobDefinition){0}))
        fail(rest->error, PAWL_ERROR_NOT_FOUND, "Job definition with id '%s' does not exist", id->data);
    return id;
}

void put_job_definition_suspended(Rest *rest)
{
    suspend(rest, (Suspension){.job_definition = path_job_definition(rest), .is_of_jobs = true});
}

static void read_number(Rest *rest, const char *name, CatalogChange *change)
{
    const json_t *member = json_object_get(rest->body, name);
    change->has_number = member != NULL && !json_is_null(member);
    change->number = rest_integer(rest, rest->body, name, 0);
}

void put_job_definition_priority(Rest *rest)
{
    Setting *setting = setting_new(rest, CATALOG_PRIORITY);
    setting->change->id = path_job_definition(rest);
    read_number(rest, "priority", setting->change);
    setting->includes_jobs = rest_flag(rest, rest->body, "includeJobs");
    if (setting->includes_jobs && !setting->change->has_number)
        fail(rest->error, PAWL_ERROR_INVALID, "Cannot reset priority for job definition %s with includeJobs=true",
             rest->segments[0]);
    setting_submit(setting);
}

void put_job_definition_retries(Rest *rest)
{
    g_autoptr(Text) id = path_job_definition(rest);
    int64_t retries = rest_integer(rest, rest->body, "retries", -1);
    int64_t due = rest_date(rest, rest->body, "dueDate");
    if (*rest->error == NULL && (retries < 0 || retries > INT32_MAX))
        fail(rest->error, PAWL_ERROR_INVALID, "The number of job retries must be a non-negative Integer");
    if (*rest->error == NULL)
        sweep_jobs(rest, id, ACTION_RETRIES, retries, due);
}

void put_history_time_to_live(Rest *rest)
{
    const Definition *definition = path_definition(rest);
    if (definition == NULL)
        return;
    Setting *setting = setting_new(rest, CATALOG_HISTORY);
    setting->change->id = text_ref(definition->id);
    read_number(rest, "historyTimeToLive", setting->change);
    if (*rest->error == NULL && (setting->change->number < 0 || setting->change->number > INT32_MAX))
        fail(rest->error, PAWL_ERROR_INVALID, "historyTimeToLive must be null, or greater than or equal to 0");
    setting_submit(setting);
}

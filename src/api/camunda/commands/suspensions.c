/* Suspends and activates process instances and jobs. As in Camunda, one that is not there is no error.
 * A process instance takes its whole call tree with it. */
#include "api/camunda/commands/batches.h"
#include "api/camunda/commands/crowds.h"
#include "api/camunda/commands/handlers.h"
#include "engine/models/sweeps.h"

static const Endpoint PAUSE = {SUBJECT_PROCESS, .missing.status = MHD_HTTP_NO_CONTENT};
static const Endpoint HOLD = {SUBJECT_JOB, .missing.status = MHD_HTTP_NO_CONTENT};

/* `names` ends with NULL. */
static int count_members(const Rest *rest, const char *const *names)
{
    int count = 0;
    for (; *names != NULL; names++)
        count += rest_has(rest->body, *names);
    return count;
}

#define COUNT_MEMBERS(rest, ...) count_members((rest), (const char *[]){__VA_ARGS__, NULL})

static void sweep(Rest *rest, bool is_of_jobs)
{
    g_auto(Suspension) suspension = {.is_of_jobs = is_of_jobs};
    suspension.is_suspended = rest_flag(rest, rest->body, "suspended");
    suspension.job_definition = is_of_jobs ? rest_text(rest, rest->body, "jobDefinitionId") : NULL;
    suspension.definition = rest_text(rest, rest->body, "processDefinitionId");
    suspension.key = rest_text(rest, rest->body, "processDefinitionKey");
    suspension.tenant = rest_text(rest, rest->body, "processDefinitionTenantId");
    suspension.is_in_any_tenant =
        !rest_flag(rest, rest->body, "processDefinitionWithoutTenantId") && suspension.tenant == NULL;
    if (*rest->error == NULL)
        sweep_after_suspension(rest->exchange->engine, rest->exchange->space, &suspension, answer_done, rest);
}

static Act *new_pause(Rest *rest, const Endpoint *endpoint, const char *id)
{
    return act_new_command(rest, endpoint, id,
                           rest_flag(rest, rest->body, "suspended") ? COMMAND_PAUSE : COMMAND_RESUME);
}

void put_instance_suspended(Rest *rest)
{
    act_submit(new_pause(rest, &PAUSE, rest->segments[0]));
}

void put_instances_suspended(Rest *rest)
{
    int definitions = COUNT_MEMBERS(rest, "processDefinitionId", "processDefinitionKey");
    int groups = COUNT_MEMBERS(rest, "processInstanceIds", "processInstanceQuery", "historicProcessInstanceQuery");
    if (definitions + (groups > 0) != 1) {
        fail(rest->error, PAWL_ERROR_INVALID,
             "Either processDefinitionId or processDefinitionKey should be set, or else a group of process instances: "
             "processInstanceIds, processInstanceQuery and historicProcessInstanceQuery");
    } else if (definitions > 0) {
        sweep(rest, false);
    } else {
        act_submit_to_instances(new_pause(rest, &PAUSE, NULL), rest->body, true);
    }
}

void post_instances_suspended(Rest *rest)
{
    static const Endpoint BATCH = {SUBJECT_PROCESS, .finish = answer_batch};
    act_submit_to_instances(new_pause(rest, &BATCH, NULL), rest->body, true);
}

static Act *new_hold(Rest *rest, const char *id, bool is_held)
{
    Act *act = act_new(rest, &HOLD, id, ACTION_HOLD);
    act->action->number = is_held;
    return act;
}

void put_job_suspended(Rest *rest)
{
    act_submit(new_hold(rest, rest->segments[0], rest_flag(rest, rest->body, "suspended")));
}

static void list_jobs(Act *act, const Record *record)
{
    FOR_EACH_NODE (node, record->steps) {
        const Step *step = g_tree_node_value(node);
        if (step_is_job(step) && record_token(record, step->token)->process == act->place.token)
            g_array_append_vals(act->data, &(Target){.run = record_id(record), .place.step = step->number}, 1);
    }
}

static void hold_listed(Act *act)
{
    act_submit_each(new_hold(act->rest, NULL, true), g_steal_pointer(&act->data), true);
}

static void release_listed(Act *act)
{
    act_submit_each(new_hold(act->rest, NULL, false), g_steal_pointer(&act->data), true);
}

void put_jobs_suspended(Rest *rest)
{
    static const Endpoint LIST[] = {
        {SUBJECT_PROCESS, .missing.status = MHD_HTTP_NO_CONTENT, .inspect = list_jobs, .finish = release_listed},
        {SUBJECT_PROCESS, .missing.status = MHD_HTTP_NO_CONTENT, .inspect = list_jobs, .finish = hold_listed},
    };
    if (COUNT_MEMBERS(rest, "jobId") > 0 ||
        COUNT_MEMBERS(rest, "jobDefinitionId", "processInstanceId", "processDefinitionId", "processDefinitionKey") != 1)
        fail(rest->error, PAWL_ERROR_INVALID,
             "Either jobDefinitionId, processInstanceId, processDefinitionId or processDefinitionKey should be set, "
             "and only one of them");
    g_autoptr(Text) process = rest_text(rest, rest->body, "processInstanceId");
    if (process == NULL) {
        sweep(rest, true);
        return;
    }
    Act *act = act_new_command(rest, &LIST[rest_flag(rest, rest->body, "suspended")], process->data, COMMAND_READ);
    act->data = targets_new();
    act->free_data = (GDestroyNotify)g_array_unref;
    act_submit(act);
}

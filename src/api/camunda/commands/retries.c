/* Sets the retries of many external tasks or jobs, which ids and queries name, or those of their process instances. */
#include "api/camunda/commands/batches.h"
#include "api/camunda/commands/handlers.h"
#include "api/camunda/external/tasks.h"
#include "api/camunda/rows/kinds.h"
#include "api/camunda/selection/ids.h"

#define NO_SUCH_EXTERNAL_TASK NOT_FOUND("Cannot find external task with id %s")

/* What gets the retries, and the members of the body that name it. */
typedef struct {
    const Kind *kind;
    const char *noun;
    const char *ids;
    const char *query;
    const char *process_ids;
} Naming;

static const Naming TASKS = {&EXTERNAL_TASK_ROWS, "external task", "externalTaskIds", "externalTaskQuery",
                             "processInstanceIds"};
static const Naming JOBS = {&JOB_ROWS, "job", "jobIds", "jobQuery", "processInstances"};

typedef struct {
    Act *act;
    const Naming *naming;
    json_t *body;
    json_t *processes; /* These two are arrays of ids. */
    json_t *steps;
    size_t next_query;
} Gathering;

static void submit(void *context)
{
    Gathering *gathering = context;
    const Naming *naming = gathering->naming;
    GError **error = gathering->act->rest->error;
    GArray *targets = targets_new();
    for (size_t i = 0; i < json_array_size(gathering->steps) && *error == NULL; i++) {
        const char *id = json_string_value(json_array_get(gathering->steps, i));
        Target target = {0};
        if (place_parse(id, &target.run, &target.place)) {
            g_array_append_val(targets, target);
        } else {
            g_autofree char *excerpt = input_excerpt(id, strlen(id));
            fail(error, PAWL_ERROR_NOT_FOUND, "Cannot find %s with id %s", naming->noun, excerpt);
        }
    }
    if (targets->len == 0 && *error == NULL)
        fail(error, PAWL_ERROR_INVALID, "%s is empty, and nothing else in the request leads to any %s", naming->ids,
             naming->noun);
    act_submit_each(gathering->act, targets, false);
    json_decref(gathering->body);
    json_decref(gathering->processes);
    json_decref(gathering->steps);
    g_free(gathering);
}

static void gather(void *context)
{
    Gathering *gathering = context;
    const Naming *naming = gathering->naming;
    Rest *rest = gathering->act->rest;
    const struct {
        const char *name;
        const Kind *kind;
        json_t *ids;
    } queries[] = {
        {"processInstanceQuery", &PROCESS_ROWS, gathering->processes},
        {"historicProcessInstanceQuery", &PAST_PROCESS_ROWS, gathering->processes},
        {naming->query, naming->kind, gathering->steps},
    };
    size_t at = gathering->next_query++;
    if (at < G_N_ELEMENTS(queries)) {
        query_ids(rest, queries[at].kind, json_object_get(gathering->body, queries[at].name), queries[at].ids, gather,
                  gathering);
        return;
    }
    json_auto_t *query = json_array_size(gathering->processes) == 0
                             ? NULL
                             : json_pack("{sO}", "processInstanceIdIn", gathering->processes);
    query_ids(rest, naming->kind, query, gathering->steps, submit, gathering);
}

static void set_retries(Rest *rest, const Endpoint *endpoint, const Naming *naming)
{
    Gathering *gathering = g_new(Gathering, 1);
    *gathering = (Gathering){act_new(rest, endpoint, NULL, ACTION_RETRIES), naming, .body = json_incref(rest->body)};
    gathering->act->action->number = read_retry_count(rest);
    if (naming == &JOBS)
        gathering->act->action->due = rest_date(rest, rest->body, "dueDate");
    gathering->processes = rest_ids(rest, rest->body, naming->process_ids);
    gathering->steps = rest_ids(rest, rest->body, naming->ids);
    gather(gathering);
}

void set_many_task_retries(Rest *rest)
{
    static const Endpoint ENDPOINTS[] = {
        {SUBJECT_EXTERNAL_TASK, NO_SUCH_EXTERNAL_TASK, .prepare = adapt_to_code_task},
        {SUBJECT_EXTERNAL_TASK, NO_SUCH_EXTERNAL_TASK, .prepare = adapt_to_code_task, .finish = answer_batch}};
    set_retries(rest, &ENDPOINTS[rest->variant], &TASKS);
}

void set_many_job_retries(Rest *rest)
{
    static const Endpoint RETRIES = {SUBJECT_JOB, NOT_FOUND("Cannot find job with id %s"), .finish = answer_batch};
    set_retries(rest, &RETRIES, &JOBS);
}

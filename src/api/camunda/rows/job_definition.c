#include "api/camunda/rows/kinds.h"

#define JOB ((const JobDefinition *)row->item)
#define SETTINGS catalog_job_settings(row->catalog, row->definition, row->element, JOB->place)

PRIVATE_READER(read_own_id, cell_made(job_definition_id(row->definition, row->element, JOB->place)))
PRIVATE_READER(read_suspension, value_boolean(SETTINGS.is_suspended))
PRIVATE_READER(read_priority, SETTINGS.has_priority ? cell_number(SETTINGS.priority) : value_null())

static Value *read_type(const Row *row)
{
    const Node *node = JOB->node;
    if (JOB->place != JOB_TIMER)
        return value_string("async-continuation");
    if (node->kind == NODE_START)
        return value_string(node->parent->kind == NODE_PROCESS ? "timer-start-event" : "timer-start-event-subprocess");
    return value_string(node->kind == NODE_USER_TASK ? "timer-task-listener"
                        : node->kind == NODE_CATCH   ? "timer-intermediate-transition"
                                                     : "timer-transition");
}

static Value *read_configuration(const Row *row)
{
    static const char *const TIMERS[] = {[TIMER_DATE] = "DATE", [TIMER_DURATION] = "DURATION", [TIMER_CYCLE] = "CYCLE"};
    if (JOB->place != JOB_TIMER)
        return value_string(JOB->place == JOB_ASYNC_BEFORE ? "async-before" : "async-after");
    const EventDefinition *timer = &JOB->node->event;
    for (guint i = 0; timer->time == NULL && i < count_of(JOB->node->listeners); i++)
        timer = &((const Listener *)JOB->node->listeners->pdata[i])->timer;
    return cell_made(text_printf("%s: %s", TIMERS[timer->timer], formula_source(timer->time)));
}

static const Column COLUMNS[] = {
    SHOWN("id", read_own_id, TEXT, IS("jobDefinitionId"), SORT("jobDefinitionId")),
    SHOWN("processDefinitionId", read_definition_id, TEXT, SORT("processDefinitionId"), IS("processDefinitionId")),
    SHOWN("processDefinitionKey", read_definition_key, TEXT, SORT("processDefinitionKey"), IS("processDefinitionKey")),
    SHOWN("jobType", read_type, TEXT, SORT("jobType"), IS("jobType")),
    SHOWN("jobConfiguration", read_configuration, TEXT, SORT("jobConfiguration"), IS("jobConfiguration")),
    SHOWN("activityId", read_element, TEXT, SORT("activityId"), IN("activityIdIn")),
    SHOWN("suspended", read_suspension, FLAG, WITH("suspended"), WITHOUT("active")),
    SHOWN("overridingJobPriority", read_priority, NUMBER, WITH("withOverridingJobPriority")),
    SHOWN("deploymentId", read_null, TEXT, OPTION("includeJobDefinitionsWithoutTenantId", OPTION_NO_TENANT)),
    {0},
};

static void list_job_definitions(const Row *source, Sink *sink)
{
    const GPtrArray *definitions = catalog_definitions(source->catalog, DEFINITION_PROCESS);
    Row row = *source;
    for (guint i = 0; i < definitions->len; i++) {
        row.definition = definitions->pdata[i];
        g_autoptr(GArray) jobs = definition_jobs(row.definition);
        for (guint j = 0; j < jobs->len; j++) {
            const JobDefinition *job = &g_array_index(jobs, JobDefinition, j);
            row.item = job;
            row.element = job->node->id;
            sink->take(sink, &row);
        }
    }
}

const Kind JOB_DEFINITION_ROWS = {.parts = {COLUMNS, TENANT_COLUMNS},
                                  .list_catalog = list_job_definitions,
                                  .missing = "Job Definition with id %s does not exist"};

#include "api/camunda/rows/kinds.h"
#include "bpmn/history/whereabouts.h"

#define JOB (row->step)

static bool is_timer(const Step *job)
{
    return job->role == ROLE_TIMER || job->role == ROLE_TIMEOUT;
}

/* An async continuation has none until it has been put off. */
static int64_t due_date(const Step *job)
{
    if (!is_timer(job))
        return job->until == job->created ? 0 : job->until;
    return job->until != 0 ? job->until : job->since;
}

PRIVATE_READER(read_job_definition, cell_made(step_job_definition(row->catalog, row->record, JOB)))
PRIVATE_READER(read_own_element, cell_text(step_element(row->record, JOB)))
PRIVATE_READER(read_failed_element, JOB->failure == NULL ? value_null() : read_own_element(row))
PRIVATE_READER(read_due, cell_date(due_date(JOB)))
PRIVATE_READER(read_suspension, value_boolean(row->is_suspended || JOB->held))
PRIVATE_READER(read_is_timer, value_boolean(is_timer(JOB)))
PRIVATE_READER(read_is_executable,
               value_boolean(step_retries(JOB) != 0 && due_date(JOB) <= row->now && !row->is_suspended))

static const Column COLUMNS[] = {
    SHOWN("id", read_row_id, TEXT | BY_RUN, IS("jobId"), IN("jobIds"), SORT("jobId")),
    SHOWN("jobDefinitionId", read_job_definition, TEXT, IS("jobDefinitionId")),
    SHOWN("processDefinitionKey", read_definition_key, TEXT, NO_USES),
    SHOWN("exceptionMessage", read_failure, TEXT, IS("exceptionMessage"), WITH("withException")),
    SHOWN("failedActivityId", read_failed_element, TEXT, IS("failedActivityId")),
    SHOWN("retries", read_retries, NUMBER, SORT("jobRetries")),
    SHOWN("dueDate", read_due, DATE, SORT("jobDueDate"), COMPARISONS("dueDates")),
    SHOWN("suspended", read_suspension, FLAG, WITH("suspended"), WITHOUT("active")),
    SHOWN("priority", read_step_priority, NUMBER, SORT("jobPriority"), AT_LEAST("priorityHigherThanOrEquals"),
          AT_MOST("priorityLowerThanOrEquals")),
    SHOWN("createTime", read_start, DATE, COMPARISONS("createTimes")),
    SHOWN("batchId", read_null, TEXT, OPTION("includeJobsWithoutTenantId", OPTION_NO_TENANT)),
    HIDDEN(read_own_element, TEXT, IS("activityId")),
    HIDDEN(read_is_timer, FLAG, WITH("timers"), WITHOUT("messages")),
    HIDDEN(read_is_executable, FLAG, WITH("executable")),
    HIDDEN(read_has_no_retries, FLAG | OF_INCIDENT, WITH("noRetriesLeft"), WITHOUT("withRetriesLeft")),
    {0},
};

static bool is_job(G_GNUC_UNUSED const Row *source, const Step *step)
{
    return step_is_job(step);
}

static void list_jobs(const Row *source, Sink *sink)
{
    list_steps(source, sink, is_job);
}

static int64_t weigh_owners(Sieve *sieve, const Text *group)
{
    return group->data[0] == GROUP_CATALOGS[0] || weigh_open_processes(sieve, group);
}

static const Index OWNERS = {GROUP_CATALOGS GROUP_TOKENS, weigh_owners, 0, 0, HINTS_UNORDERED};

const Kind JOB_ROWS = {
    .parts = {COLUMNS, OWNER_COLUMNS, TENANT_COLUMNS},
    .list_record = list_jobs,
    .indexes = {&RUNS_WITH_INCIDENTS, &OWNERS},
    .missing = "Job with id %s does not exist",
};

#include "api/camunda/rows/kinds.h"
#include "api/camunda/rows/members.h"

static int64_t lock_end(const Step *task)
{
    return task->phase == PHASE_RUNNING ? task->lease_until : task->phase == PHASE_BACKING_OFF ? task->until : 0;
}

/* An agent has its task for as long as it is there. */
PRIVATE_READER(read_is_locked, value_boolean(lock_end(row->step) > row->now ||
                                             (row->step->phase == PHASE_RUNNING && row->step->lease == 0)))
PRIVATE_READER(read_lock_end, cell_date(lock_end(row->step)))
PRIVATE_READER(read_worker, cell_text(row->step->agent))

/* clang-format off */
#define EVEN_PLAIN(name_, test_) {.name = (name_), .test = (test_), .option = OPTION_PLAIN_TASKS}
/* clang-format on */

static const Relation PROCESS_VARIABLES = RELATION(list_execution_variables, process, process);

static const Column COLUMNS[] = {
    SHOWN("id", read_row_id, TEXT | BY_RUN, EVEN_PLAIN("externalTaskId", OPERATOR_IS),
          EVEN_PLAIN("externalTaskIdIn", OPERATOR_IN), SORT("id")),
    SHOWN("topicName", read_name, TEXT | BY_NAME, EVEN_PLAIN("topicName", OPERATOR_IS), SORT("topicName")),
    SHOWN("workerId", read_worker, TEXT, IS("workerId")),
    SHOWN("lockExpirationTime", read_lock_end, DATE, SORT("lockExpirationTime"), BELOW("lockExpirationBefore"),
          ABOVE("lockExpirationAfter")),
    SHOWN("createTime", read_start, DATE | BIRTH, SORT("createTime")),
    SHOWN("retries", read_retries, NUMBER, NO_USES),
    SHOWN("errorMessage", read_failure, TEXT, NO_USES),
    SHOWN("priority", read_step_priority, NUMBER, SORT("taskPriority"), AT_LEAST("priorityHigherThanOrEquals"),
          AT_MOST("priorityLowerThanOrEquals")),
    SHOWN("suspended", read_is_suspended, FLAG, WITH("suspended"), WITHOUT("active")),
    SHOWN("activityId", read_element, TEXT | BY_ELEMENT, IS("activityId"), IN("activityIdIn")),
    SHOWN("activityInstanceId", read_activity, TEXT, NO_USES),
    SHOWN("processDefinitionKey", read_definition_key, TEXT, NO_USES),
    SHOWN("processDefinitionVersionTag", read_version_tag, TEXT, NO_USES),
    SHOWN("businessKey", read_key, TEXT, NO_USES),
    HIDDEN(read_is_locked, FLAG, WITH("locked"), WITHOUT("notLocked"), WITH("withLockedTasks"),
           WITHOUT("withUnlockedTasks")),
    HIDDEN(read_has_no_retries, FLAG | OF_INCIDENT, WITH("noRetriesLeft"), WITHOUT("withRetriesLeft")),
    RELATED(PROCESS_VARIABLES, read_variable_value, VARIABLE, VARIABLES("processVariables")),
    {0},
};

static bool is_external(const Row *source, const Step *step)
{
    bool is_plain = step->kind == STEP_TASK && step->role == ROLE_NONE && step->outcome == OUTCOME_NONE &&
                    source->record->kind != RECORD_JOB;
    return step_is_external(step) || (is_plain && (source->options & OPTION_PLAIN_TASKS));
}

static void list_external_tasks(const Row *source, Sink *sink)
{
    list_steps(source, sink, is_external);
}

static bool admits_topic(const Sieve *sieve, Text *topic)
{
    Row row = row_source(sieve->source);
    row.name = topic;
    bool is_admitted = group_admits(sieve->filter, BY_NAME, &row);
    text_unref(topic);
    return is_admitted;
}

static int64_t weigh_element(Sieve *sieve, const Text *group)
{
    const Node *node = admitted_node(sieve, group);
    if (node == NULL)
        return 0;
    bool has_listeners = node->listeners != NULL;
    for (guint i = 0; i < count_of(node->outgoing); i++)
        has_listeners |= ((const SequenceFlow *)node->outgoing->pdata[i])->listeners != NULL;
    const Formula *name = node->work.formula;
    bool is_known = node->work.kind == WORK_EXTERNAL && formula_is_literal(name);
    return has_listeners || (name != NULL && (!is_known || admits_topic(sieve, text_from(formula_source(name)))));
}

/* Plain tasks are at no element, and a migrated one may have kept its topic. */
static int64_t weigh_topic(Sieve *sieve, const Text *group)
{
    char letter = group->data[0];
    if (letter == GROUP_TOKENS[0])
        return weigh_element(sieve, group);
    if (letter == GROUP_TASKS[0] || letter == GROUP_INCIDENTS[0])
        return admits_topic(sieve, group_name(group, letter == GROUP_TASKS[0] ? 1 : 4));
    g_autoptr(Text) state = group_name(group, 3);
    return state == NULL || text_is(state, state_name(STATE_PAUSED));
}

static const Index TOPICS = {
    GROUP_TOKENS GROUP_TASKS GROUP_INCIDENTS GROUP_LEASE_HOLDS GROUP_AGENT_HOLDS GROUP_WORKFLOW_RUNS GROUP_TASK_RUNS,
    weigh_topic, BY_NAME, 0, HINTS_UNORDERED};
static const Index ELEMENTS = {GROUP_TOKENS, weigh_element, 0, 0, HINTS_BEFORE_ROWS};

const Kind EXTERNAL_TASK_ROWS = {
    .parts = {COLUMNS, OWNER_COLUMNS, TENANT_COLUMNS, CASE_OPTION_COLUMNS},
    .list_record = list_external_tasks,
    .indexes = {&TOPICS, &RUNS_WITH_INCIDENTS, &ELEMENTS},
    .missing = "External task with id %s does not exist",
};

void put_external_task_members(GString *out, const Catalog *catalog, const Record *record, const Step *task)
{
    Row row;
    row_of_step(&row, &(Row){.catalog = catalog, .run = record_id(record), .record = record}, task);
    put_cells(out, &EXTERNAL_TASK_ROWS, &row);
}

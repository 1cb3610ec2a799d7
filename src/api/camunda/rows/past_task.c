/* Historic user tasks. */
#include "api/camunda/rows/kinds.h"

#define PAST (((const TaskItem *)row->item)->past)

static void list_past_tasks(const Row *source, Sink *sink)
{
    Row row;
    for (guint i = 0; i < source->history->tasks->len; i++) {
        const HistoricTask *past = source->history->tasks->pdata[i];
        if (!row_of_past(&row, source, &past->place))
            continue;
        g_autoptr(UserTask) task = row_load_task(source, past->detail);
        TaskItem item = {task, past};
        row.id.step = past->step;
        row.element = past->element;
        row.name = task->name;
        row.assignee = past->assignee;
        row.start = past->start;
        row.end = past->end;
        row.has_ended = past->end != 0;
        row.item = &item;
        sink->take(sink, &row);
    }
}

static Value *read_state(const Row *row)
{
    if (row->has_ended)
        return value_string(PAST->is_completed ? "Completed" : "Deleted");
    return value_string(((const TaskItem *)row->item)->task->updated != 0 ? "Updated" : "Created");
}

static Value *read_reason(const Row *row)
{
    const HistoricProcess *process = PAST->place.process;
    if (row->has_ended && !PAST->is_completed && process->end == row->end && process->reason != NULL)
        return cell_text(row_load(row, process->reason));
    return value_string(!row->has_ended ? NULL : PAST->is_completed ? "completed" : "deleted");
}

PRIVATE_READER(read_process_is_open, value_boolean(PAST->place.process->end == 0))
PRIVATE_READER(read_involved_groups, task_parties(row, NULL, true))
PRIVATE_READER(read_candidate_users, task_parties(row, "candidate", false))
PRIVATE_READER(read_candidate_groups, task_parties(row, "candidate", true))

static const Relation OWN_VARIABLES = RELATION(list_past_variables, id, task);
static const Relation PROCESS_VARIABLES = RELATION(list_past_execution_variables, process, process);

static const Column COLUMNS[] = {
    SHOWN("activityInstanceId", read_activity, TEXT, NO_USES),
    SHOWN("startTime", read_start, DATE | BIRTH, SORT("startTime"), AT_MOST("startedBefore"), AT_LEAST("startedAfter")),
    SHOWN("endTime", read_end, DATE, SORT("endTime"), AT_MOST("finishedBefore"), AT_LEAST("finishedAfter")),
    SHOWN("duration", read_time_taken, NUMBER, SORT("duration")),
    SHOWN("deleteReason", read_reason, TEXT, SORT("deleteReason"), IS("taskDeleteReason"),
          LIKE("taskDeleteReasonLike")),
    SHOWN("taskState", read_state, TEXT, NO_USES),
    HIDDEN(read_is_open, FLAG | OF_OPEN, WITH("unfinished"), WITHOUT("finished")),
    HIDDEN(read_process_is_open, FLAG | OF_OPEN, WITH("processUnfinished"), WITHOUT("processFinished")),
    HIDDEN(read_involved_users, TEXT | MANY, IS("taskInvolvedUser")),
    HIDDEN(read_involved_groups, TEXT | MANY, IS("taskInvolvedGroup")),
    HIDDEN(read_candidate_users, TEXT | MANY, IS("taskHadCandidateUser")),
    HIDDEN(read_candidate_groups, TEXT | MANY, IS("taskHadCandidateGroup"), WITH("withCandidateGroups"),
           WITHOUT("withoutCandidateGroups")),
    RELATED(OWN_VARIABLES, read_variable_value, VARIABLE, VARIABLES("taskVariables")),
    RELATED(PROCESS_VARIABLES, read_variable_value, VARIABLE, VARIABLES("processVariables")),
    {0},
};

const Kind PAST_TASK_ROWS = {
    .parts = {USER_TASK_COLUMNS, COLUMNS, OWNER_COLUMNS, PAST_COLUMNS, CMMN_COLUMNS, TENANT_COLUMNS, CASELESS_COLUMNS},
    .list_history = list_past_tasks,
    .indexes = {&STILL_OPEN_PROCESSES, &ALL_PROCESSES},
};

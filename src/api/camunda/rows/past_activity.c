/* Historic activity instances. */
#include "api/camunda/rows/kinds.h"

#define ACTIVITY ((const HistoricActivity *)row->item)

void list_past_activities(const Row *source, Sink *sink)
{
    Row row;
    for (guint i = 0; i < source->history->activities->len; i++) {
        const HistoricActivity *activity = source->history->activities->pdata[i];
        if (!row_of_past(&row, source, &(HistoricPlace){activity->process, activity, activity->execution}))
            continue;
        row.name = activity->node == NULL ? NULL : activity->node->name;
        row.task.step = activity->task == NULL ? 0 : activity->task->step;
        row.assignee = activity->task == NULL ? NULL : activity->task->assignee;
        row.start = activity->start;
        row.end = activity->end;
        row.has_ended = activity->end != 0;
        row.item = activity;
        sink->take(sink, &row);
    }
}

static Value *read_parent(const Row *row)
{
    const HistoricActivity *parent = ACTIVITY->parent;
    return parent == NULL ? read_process(row)
                          : cell_made(activity_instance_id(&row->run, parent->element, parent->token, parent->visit));
}

PRIVATE_READER(read_type, value_string(ACTIVITY->node == NULL ? NULL : ACTIVITY->node->type))
PRIVATE_READER(read_called, cell_place(row, (Place){.token = ACTIVITY->called == NULL ? 0 : ACTIVITY->called->token}))
PRIVATE_READER(read_is_cancelled, value_boolean(row->has_ended && ACTIVITY->ending == ACTIVITY_CANCELLED))
PRIVATE_READER(read_completes_scope, value_boolean(row->has_ended && ACTIVITY->ending == ACTIVITY_COMPLETED_SCOPE))
PRIVATE_READER(read_occurrence, cell_number(ACTIVITY->visit))

static const Column COLUMNS[] = {
    SHOWN("id", read_activity, TEXT | BY_RUN, IS("activityInstanceId"), SORT("activityInstanceId")),
    SHOWN("parentActivityInstanceId", read_parent, TEXT, NO_USES),
    SHOWN("activityId", read_element, TEXT, SORT("activityId"), IS("activityId")),
    SHOWN("activityName", read_name, TEXT, SORT("activityName"), IS("activityName"), LIKE("activityNameLike")),
    SHOWN("activityType", read_type, TEXT, SORT("activityType"), IS("activityType")),
    SHOWN("taskId", read_task, TEXT, NO_USES),
    SHOWN("calledProcessInstanceId", read_called, TEXT, NO_USES),
    SHOWN("calledCaseInstanceId", read_null, TEXT, NO_USES),
    SHOWN("assignee", read_assignee, TEXT, IS("taskAssignee")),
    SHOWN("startTime", read_start, DATE | BIRTH, SORT("startTime"), AT_MOST("startedBefore"), AT_LEAST("startedAfter")),
    SHOWN("endTime", read_end, DATE, SORT("endTime"), AT_MOST("finishedBefore"), AT_LEAST("finishedAfter")),
    SHOWN("durationInMillis", read_time_taken, NUMBER, SORT("duration")),
    SHOWN("canceled", read_is_cancelled, FLAG, WITH("canceled")),
    SHOWN("completeScope", read_completes_scope, FLAG, WITH("completeScope")),
    HIDDEN(read_is_open, FLAG | OF_OPEN, WITH("unfinished"), WITHOUT("finished")),
    HIDDEN(read_occurrence, NUMBER, SORT("occurrence")),
    {0},
};

const Kind PAST_ACTIVITY_ROWS = {
    .parts = {COLUMNS, OWNER_COLUMNS, PAST_COLUMNS, TENANT_COLUMNS},
    .list_history = list_past_activities,
    .indexes = {&STILL_OPEN_PROCESSES, &ALL_PROCESSES},
    .missing = "Historic activity instance with id '%s' does not exist",
};

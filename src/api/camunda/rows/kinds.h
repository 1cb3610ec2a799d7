/* The kinds of row, and what one of them offers the others. */
#pragma once

#include "api/camunda/rows/columns.h"
#include "api/camunda/rows/indexes.h"
#include "bpmn/flow/user_task.h"

extern const Kind DEPLOYMENT_ROWS, PROCESS_DEFINITION_ROWS, DECISION_ROWS, REQUIREMENTS_ROWS, JOB_DEFINITION_ROWS;
extern const Kind DEFINITION_STATISTICS_ROWS, ACTIVITY_STATISTICS_ROWS;
extern const Kind PROCESS_ROWS, EXECUTION_ROWS, SUBSCRIPTION_ROWS, VARIABLE_ROWS, TASK_ROWS, EXTERNAL_TASK_ROWS,
    JOB_ROWS, INCIDENT_ROWS;
extern const Kind PAST_PROCESS_ROWS, PAST_ACTIVITY_ROWS, PAST_VARIABLE_ROWS, PAST_TASK_ROWS, PAST_INCIDENT_ROWS,
    PAST_DETAIL_ROWS;

/* activity_tree.c. For a row of PROCESS_ROWS. */
void put_activity_tree(GString *out, const Kind *kind, const Row *row);

/* reports.c. These are handlers. */
void report_past_activities(Rest *rest);
void report_candidate_groups(Rest *rest);

/* subscription.c. A row's item is its type. */
void list_subscriptions(const Row *source, Sink *sink);
Value *read_message_name(const Row *row);
Value *read_signal_name(const Row *row);

/* variable.c and past_variable.c. The item of a row of any kind of variable is this. */
typedef struct {
    int64_t scope;
    const Text *value; /* In its stored form. */
    const HistoricVariable *past;
    const HistoricUpdate *update;
    int64_t number; /* Of an update, in its run. */
} VariableItem;

/* The first of each pair leaves out those of user tasks. */
void list_execution_variables(const Row *source, Sink *sink);
void list_variables(const Row *source, Sink *sink);
void list_past_execution_variables(const Row *source, Sink *sink);
void list_past_variables(const Row *source, Sink *sink);
bool row_of_past_variable(Row *row, const Row *source, VariableItem *item, const HistoricVariable *variable);
Value *read_variable_id(const Row *row);
Value *read_variable_value(const Row *row);
Value *read_variable_type(const Row *row);
void put_variable_value(GString *out, const Row *row);

/* task.c. The item of a row of either kind of user task is this. */
typedef struct {
    const UserTask *task;
    const HistoricTask *past;
} TaskItem;

extern const Column USER_TASK_COLUMNS[];
/* An empty one if it cannot be read. */
UserTask *row_load_task(const Row *row, const Text *detail);
/* A list of the users or the groups of a task's links of one type, or with NULL of any. */
Value *task_parties(const Row *row, const char *type, bool are_groups);
Value *read_involved_users(const Row *row);

/* incident.c. The item of a row of either kind of incident is this. */
typedef struct {
    int64_t step;
    /* The tokens of the call activities that this incident and its cause are linked to, or 0 for the step's own. */
    int64_t call;
    int64_t cause_call;
    bool is_external;
    const Text *message;
    const Text *job_definition;
    const HistoricIncident *past;
} IncidentItem;

extern const Column INCIDENT_COLUMNS[];
void list_incidents(const Row *source, Sink *sink);
/* Lists one row for each incident that a hint of the group stands for. They have only a definition, an element, and an
 * item that says whether they are external, and whether linked. False if some are left out. */
bool list_incident_group(const Row *source, const Text *group, Sink *sink);
const char *incident_type(bool is_external);
Value *read_incident_id(const Row *row);
Value *read_incident_type(const Row *row);
Value *read_incident_message(const Row *row);
Value *read_is_root_cause(const Row *row);

/* past_process.c, past_activity.c and past_incident.c */
void list_past_processes(const Row *source, Sink *sink);
void list_past_activities(const Row *source, Sink *sink);
void list_past_incidents(const Row *source, Sink *sink);

#include "api/camunda/commands/handlers.h"

// clang-format off
#define VARIABLES(path, owner) \
    {"GET", path, get_variables, owner, false, NEED_VIEWER}, \
    {"POST", path, post_variables, owner, false, NEED_CLIENT}, \
    {"GET", path "/*", get_variable, owner, false, NEED_VIEWER}, \
    {"PUT", path "/*", put_variable, owner, false, NEED_CLIENT}, \
    {"DELETE", path "/*", delete_variable, owner, false, NEED_CLIENT}, \
    {"GET", path "/*/data", get_variable_data, owner, false, NEED_VIEWER}, \
    {"POST", path "/*/data", post_variable_data, owner, true, NEED_CLIENT}
// clang-format on

const RestRoute COMMAND_ROUTES[] = {
    PROCESS("POST", "/start", post_start, NEED_CLIENT),
    PROCESS("POST", "/submit-form", post_start_form, NEED_CLIENT),
    PROCESS("GET", "/startForm", get_start_form_key, NEED_VIEWER),
    PROCESS("GET", "/form-variables", get_start_form_variables, NEED_VIEWER),
    PROCESS("GET", "/deployed-start-form", get_start_form_file, NEED_VIEWER),
    PROCESS("GET", "/form-fields", get_start_form_fields, NEED_VIEWER),

    {"DELETE", "/process-instance/*", delete_process_instance, 0, false, NEED_CLIENT},
    {"PUT", "/process-instance/*/suspended", put_instance_suspended, 0, false, NEED_CLIENT},
    {"PUT", "/process-instance/suspended", put_instances_suspended, 0, false, NEED_OPERATOR},
    {"POST", "/process-instance/suspended-async", post_instances_suspended, 0, false, NEED_OPERATOR},
    {"POST", "/process-instance/*/modification", post_instance_modification, 0, false, NEED_OPERATOR},
    {"DELETE", "/history/process-instance/*", delete_past_process, 0, false, NEED_ADMIN},
    {"POST", "/history/process-instance/delete", post_past_processes_delete, 0, false, NEED_ADMIN},

    VARIABLES("/process-instance/*/variables", OF_PROCESS),
    VARIABLES("/execution/*/localVariables", OF_EXECUTION),
    VARIABLES("/task/*/variables", OF_TASK),
    VARIABLES("/task/*/localVariables", OF_TASK_ALONE),

    {"POST", "/message", post_message, 0, false, NEED_CLIENT},
    {"POST", "/signal", post_signal, 0, false, NEED_CLIENT},
    {"POST", "/condition", post_condition, 0, false, NEED_CLIENT},
    {"POST", "/execution/*/signal", post_execution_signal, 0, false, NEED_CLIENT},
    {"POST", "/execution/*/messageSubscriptions/*/trigger", post_message_trigger, 0, false, NEED_CLIENT},

    {"PUT", "/task/*", put_user_task, 0, false, NEED_CLIENT},
    {"POST", "/task/*/complete", post_task_complete, false, false, NEED_CLIENT},
    {"POST", "/task/*/submit-form", post_task_complete, true, false, NEED_CLIENT},
    {"POST", "/task/*/claim", post_task_user, ACTION_CLAIM, false, NEED_CLIENT},
    {"POST", "/task/*/unclaim", post_task_unclaim, 0, false, NEED_CLIENT},
    {"POST", "/task/*/assignee", post_task_user, ACTION_ASSIGN, false, NEED_CLIENT},
    {"POST", "/task/*/delegate", post_task_user, ACTION_DELEGATE, false, NEED_CLIENT},
    {"POST", "/task/*/resolve", post_task_resolve, 0, false, NEED_CLIENT},
    {"POST", "/task/*/bpmnError", post_task_throw, ACTION_THROW, false, NEED_CLIENT},
    {"POST", "/task/*/bpmnEscalation", post_task_throw, ACTION_ESCALATE, false, NEED_CLIENT},
    {"GET", "/task/*/identity-links", get_identity_links, 0, false, NEED_VIEWER},
    {"POST", "/task/*/identity-links", post_identity_link, ACTION_LINK, false, NEED_CLIENT},
    {"POST", "/task/*/identity-links/delete", post_identity_link, ACTION_UNLINK, false, NEED_CLIENT},
    {"GET", "/task/*/form", get_task_form, FORM_KEY, false, NEED_VIEWER},
    {"GET", "/task/*/form-variables", get_task_form, FORM_VARIABLES, false, NEED_VIEWER},
    {"GET", "/task/*/deployed-form", get_task_form, FORM_FILE, false, NEED_VIEWER},
    {"GET", "/task/*/form-fields", get_task_form, FORM_FIELDS, false, NEED_VIEWER},

    {"POST", "/job/*/execute", post_job_execute, 0, false, NEED_OPERATOR},
    {"PUT", "/job/*/retries", put_job_retries, 0, false, NEED_OPERATOR},
    {"PUT", "/job/*/duedate", put_job_due_date, 0, false, NEED_OPERATOR},
    {"PUT", "/job/*/priority", put_job_priority, 0, false, NEED_OPERATOR},
    {"PUT", "/job/*/suspended", put_job_suspended, 0, false, NEED_OPERATOR},
    {"PUT", "/job/suspended", put_jobs_suspended, 0, false, NEED_OPERATOR},
    {"POST", "/job/retries", set_many_job_retries, 0, false, NEED_OPERATOR},
    {"POST", "/process-instance/job-retries", set_many_job_retries, 0, false, NEED_OPERATOR},
    {"POST", "/process-instance/job-retries-historic-query-based", set_many_job_retries, 0, false, NEED_OPERATOR},
    {"PUT", "/external-task/retries", set_many_task_retries, false, false, NEED_OPERATOR},
    {"POST", "/external-task/retries-async", set_many_task_retries, true, false, NEED_OPERATOR},
    {"DELETE", "/job/*", delete_job, 0, false, NEED_OPERATOR},
    {"DELETE", "/incident/*", delete_incident, 0, false, NEED_OPERATOR},
    {0},
};

/* What people do with user tasks. */
#include "api/camunda/commands/handlers.h"
#include "bpmn/flow/user_task.h"

#define COMPLETING "Cannot complete task %s"
#define SUBMITTING "Cannot submit task form %s"

static const Endpoint COMPLETE[] = {
    {SUBJECT_USER_TASK, .missing = FAILURE(COMPLETING ": Cannot find task with id %s"), .failed = FAILURE(COMPLETING),
     .inspect = act_answer_variables},
    {SUBJECT_USER_TASK, .missing = FAILURE(SUBMITTING ": Cannot find task with id %s"), .failed = FAILURE(SUBMITTING),
     .inspect = act_answer_variables},
};

static const Endpoint CHANGE = {SUBJECT_USER_TASK, .missing = NULL_VALUE(NO_SUCH_TASK),
                                .not_holder = {MHD_HTTP_INTERNAL_SERVER_ERROR, "TaskAlreadyClaimedException", NULL}};

static const Endpoint ASSIGN = {SUBJECT_USER_TASK,
                                .missing = {MHD_HTTP_BAD_REQUEST, "NotFoundException", NO_SUCH_TASK}};

static Text *read_user(Rest *rest, const char *name)
{
    return rest_name(rest, rest->body, name, NAME_BYTES_MAX);
}

void post_task_complete(Rest *rest)
{
    Act *act = act_new(rest, &COMPLETE[rest->variant], rest->segments[0], ACTION_COMPLETE);
    act->action->is_form = rest->variant;
    act->action->variables = rest_variables(rest, rest->json, "variables");
    act->action->wants_variables = rest_flag(rest, rest->body, "withVariablesInReturn");
    act_submit(act);
}

void post_task_user(Rest *rest)
{
    Act *act =
        act_new(rest, rest->variant == ACTION_ASSIGN ? &ASSIGN : &CHANGE, rest->segments[0], (ActionKind)rest->variant);
    act->action->worker = read_user(rest, "userId");
    act_submit(act);
}

void post_task_unclaim(Rest *rest)
{
    act_submit(act_new(rest, &ASSIGN, rest->segments[0], ACTION_ASSIGN));
}

void post_task_resolve(Rest *rest)
{
    Act *act = act_new(rest, &CHANGE, rest->segments[0], ACTION_RESOLVE);
    act->action->variables = rest_variables(rest, rest->json, "variables");
    act_submit(act);
}

void post_task_throw(Rest *rest)
{
    static const Endpoint THROW = {SUBJECT_USER_TASK, .missing = {MHD_HTTP_NOT_FOUND, "RestException", NO_SUCH_TASK}};
    Act *act = act_new(rest, &THROW, rest->segments[0], (ActionKind)rest->variant);
    const char *member = rest->variant == ACTION_THROW ? "errorCode" : "escalationCode";
    act->action->name = rest_name(rest, rest->body, member, KEY_BYTES_MAX);
    act->action->message = rest_report(rest, "errorMessage", input_message);
    act->action->variables = rest_variables(rest, rest->json, "variables");
    if (*rest->error == NULL && text_size(act->action->name) == 0)
        fail(rest->error, PAWL_ERROR_INVALID, "%s is %s", member, act->action->name == NULL ? "null" : "empty");
    act_submit(act);
}

/* As in Camunda, what the body leaves out is cleared. */
void put_user_task(Rest *rest)
{
    static const char *const DELEGATIONS[] = {"PENDING", "RESOLVED", NULL};
    static const Endpoint EDIT = {SUBJECT_USER_TASK, .missing = NOT_FOUND("No matching task with id %s")};
    Act *act = act_new(rest, &EDIT, rest->segments[0], ACTION_EDIT);
    UserTask *edit = act->action->edit = user_task_new();
    act->action->worker = read_user(rest, "assignee");
    edit->owner = read_user(rest, "owner");
    edit->name = rest_name(rest, rest->body, "name", MESSAGE_BYTES_MAX);
    edit->description = rest_name(rest, rest->body, "description", STACK_BYTES_MAX);
    edit->priority = rest_integer(rest, rest->body, "priority", 0);
    edit->due = rest_date(rest, rest->body, "due");
    edit->follow_up = rest_date(rest, rest->body, "followUp");
    edit->delegation = rest_name(rest, rest->body, "delegationState", NAME_BYTES_MAX);
    if (edit->delegation != NULL)
        input_choice("the field \"delegationState\"", edit->delegation, DELEGATIONS, rest->error);
    g_autoptr(Text) parent = rest_text(rest, rest->body, "parentTaskId");
    if (parent != NULL)
        fail(rest->error, PAWL_ERROR_INVALID, "Pawl has no subtasks, so \"parentTaskId\" must be null");
    act_submit(act);
}

static void check_link(const Action *action, GError **error)
{
    if (action->worker == NULL && action->key == NULL)
        fail(error, PAWL_ERROR_INVALID, "Identity Link requires userId or groupId.");
    else if (action->worker != NULL && action->key != NULL)
        fail(error, PAWL_ERROR_INVALID, "Identity Link requires userId or groupId, but not both.");
    else if (action->name == NULL)
        fail(error, PAWL_ERROR_INVALID, "type is required for an identity link, such as \"candidate\"");
    else if (action->key != NULL && (text_is(action->name, "assignee") || text_is(action->name, "owner")))
        fail(error, PAWL_ERROR_INVALID, "Incompatible usage: a task's %s is a user, not a group", action->name->data);
}

void post_identity_link(Rest *rest)
{
    Act *act = act_new(rest, &ASSIGN, rest->segments[0], (ActionKind)rest->variant);
    act->action->name = rest_name(rest, rest->body, "type", NAME_BYTES_MAX);
    act->action->worker = read_user(rest, "userId");
    act->action->key = read_user(rest, "groupId");
    if (*rest->error == NULL)
        check_link(act->action, rest->error);
    act_submit(act);
}

static void put_link(Act *act, const char *type, const Text *user, const Text *group)
{
    if ((user == NULL && group == NULL) || (act->data != NULL && !text_is(act->data, type)))
        return;
    put_object(act->answer, NULL);
    put_text(act->answer, "userId", user);
    put_text(act->answer, "groupId", group);
    put_string(act->answer, "type", type);
    end_object(act->answer);
}

static void list_links(Act *act, const Record *record)
{
    const Step *step = record_step(record, act->place.step);
    g_autoptr(UserTask) task = user_task_load(step->detail);
    put_array(act_begin_answer(act), NULL);
    for (guint i = 0; i < task->links->len; i++) {
        const IdentityLink *link = &g_array_index(task->links, IdentityLink, i);
        put_link(act, link->type->data, link->user, link->group);
    }
    put_link(act, "assignee", step->agent, NULL);
    put_link(act, "owner", task->owner, NULL);
    end_array(act->answer);
}

void get_identity_links(Rest *rest)
{
    static const Endpoint LIST = {SUBJECT_USER_TASK, .missing = NULL_VALUE(NO_SUCH_TASK), .inspect = list_links};
    Act *act = act_new_command(rest, &LIST, rest->segments[0], COMMAND_READ);
    act->data = query_text(rest->exchange, "type", input_name);
    act->free_data = (GDestroyNotify)text_unref;
    act_submit(act);
}

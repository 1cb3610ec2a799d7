/* User tasks: their making, their listeners, and what people do with them. */
#include "base/zone.h"
#include "bpmn/flow/flow.h"
#include "bpmn/form/form.h"

#define PRIORITY_DEFAULT 50
#define LINKS_PER_COST 64
#define LINK_BYTES 64

void user_task_open(const Step *step, OpenTask *task)
{
    *task = (OpenTask){step->number, user_task_load(step->detail), text_ref(step->agent), false};
}

void open_task_clear(OpenTask *task)
{
    user_task_free(task->fields);
    text_unref(task->assignee);
}

static bool store(Flow *flow, OpenTask *task)
{
    if (!task->has_changed)
        return true;
    if (text_size(task->assignee) == 0)
        g_clear_pointer(&task->assignee, text_unref);
    if (!flow_check_name(flow, task->assignee, "an assignee"))
        return false;
    g_autoptr(Text) detail = user_task_store(task->fields);
    if (!flow_afford(flow, detail->size))
        return false;
    g_autoptr(Text) offer = user_task_offer(task->fields);
    Entry entry = step_amendment(record_step(flow->record, task->step));
    entry.agent = task->assignee;
    entry.detail = detail;
    entry.offer = offer;
    emit(flow->stepping, &entry);
    task->has_changed = false;
    return true;
}

bool user_task_notify(Flow *flow, OpenTask *task, ListenerEvent event, const Text *id)
{
    Walk walk;
    if (!flow_walk(flow, place_token(flow->record, (Place){.step = task->step}), STAGE_EXECUTE, &walk))
        return false;
    OpenTask *outer = flow->task;
    flow->task = task;
    bool is_well = listen_now(flow, &walk, event, id);
    flow->task = outer;
    return is_well && store(flow, task);
}

static bool find_date(Flow *flow, const Formula *formula, int64_t *time)
{
    g_autoptr(Value) value = formula == NULL ? value_null() : flow_evaluate(flow, formula);
    if (value == NULL || value_is_null(value))
        return value != NULL;
    if (value_type(value) == VALUE_DATE) {
        *time = value_as_whole(value);
        return true;
    }
    g_autoptr(Text) text = value_to_text(value);
    g_autoptr(Text) cycle = NULL;
    g_autoptr(GError) error = NULL;
    return timer_first(text->data[0] == 'P' ? TIMER_DURATION : TIMER_DATE, text->data, zone_local(), flow->scope.now,
                       time, &cycle, &error) ||
           flow_fail(flow, "the date %s: %s", formula_source(formula), error->message);
}

bool user_task_nominate(Flow *flow, UserTask *fields, Text *name, bool is_group, bool adds)
{
    g_autoptr(Text) type = text_from("candidate");
    flow->scope.cost += fields->links->len / LINKS_PER_COST;
    if (!flow_afford(flow, LINK_BYTES + text_size(name)))
        return false;
    if (text_size(name) > 0)
        (adds ? user_task_link
              : user_task_unlink)(fields, (IdentityLink){type, is_group ? NULL : name, is_group ? name : NULL});
    return true;
}

static bool add_candidate(Flow *flow, UserTask *fields, const char *name, bool is_group)
{
    g_autoptr(Text) text = text_from(name);
    return user_task_nominate(flow, fields, text, is_group, true);
}

static bool find_candidates(Flow *flow, const GPtrArray *formulas, bool is_group, UserTask *fields)
{
    for (guint i = 0; i < count_of(formulas); i++) {
        g_autoptr(Value) value = flow_evaluate(flow, formulas->pdata[i]);
        if (value == NULL)
            return false;
        const GPtrArray *items = value_items(value);
        for (guint j = 0; j < count_of(items); j++) {
            g_autoptr(Text) name = value_to_text(items->pdata[j]);
            if (!add_candidate(flow, fields, text_string(name), is_group))
                return false;
        }
        if (items != NULL)
            continue;
        if (value_is_null(value) || value_type(value) != VALUE_STRING)
            return flow_fail(flow, "Expression did not resolve to a string or collection of strings: %s",
                             formula_source(formulas->pdata[i]));
        g_auto(GStrv) names = g_strsplit(value_content(value)->data, ",", -1);
        for (char **name = names; *name != NULL; name++) {
            if (!add_candidate(flow, fields, g_strstrip(*name), is_group))
                return false;
        }
    }
    return true;
}

static bool assign(Flow *flow, const Node *node, OpenTask *task)
{
    const Assignments *given = &node->assignments;
    UserTask *fields = task->fields;
    fields->priority = PRIORITY_DEFAULT;
    bool is_well =
        flow_text(flow, given->name, &fields->name) && flow_text(flow, given->description, &fields->description) &&
        flow_text(flow, given->assignee, &task->assignee) && flow_check_name(flow, task->assignee, "an assignee") &&
        find_date(flow, given->due, &fields->due) && find_date(flow, given->follow_up, &fields->follow_up) &&
        flow_integer(flow, given->priority, "a task's priority", &fields->priority) &&
        find_candidates(flow, given->candidate_groups, true, fields) &&
        find_candidates(flow, given->candidate_users, false, fields) &&
        flow_text(flow, node->form.key, &fields->form_key) &&
        flow_text(flow, node->form.reference, &fields->form_reference) &&
        flow_text(flow, node->form.version, &fields->form_version);
    if (text_size(task->assignee) == 0)
        g_clear_pointer(&task->assignee, text_unref);
    return is_well;
}

static bool has_timer(const Flow *flow, const Walk *walk, const Listener *listener)
{
    FOR_EACH_TOKEN_STEP (step, flow->record, walk->token) {
        if (step->role == ROLE_TIMEOUT && text_equal(step->name, listener->id))
            return true;
    }
    return false;
}

bool user_task_set_timeouts(Flow *flow, const Walk *walk)
{
    bool is_well = true;
    bool forbade_tasks = flow->forbids_tasks;
    const Walk *outer = flow->at;
    flow->at = walk;
    flow->forbids_tasks = true;
    for (guint i = 0; is_well && i < count_of(walk->node->listeners); i++) {
        const Listener *listener = walk->node->listeners->pdata[i];
        Entry entry = {0};
        if (listener->event != LISTEN_TIMEOUT || has_timer(flow, walk, listener))
            continue;
        is_well = job_describe(flow, walk, walk->node, JOB_TIMER, &entry);
        entry.role = ROLE_TIMEOUT;
        entry.name = listener->id;
        is_well = is_well && catch_timer(flow, walk, &listener->timer, entry);
    }
    flow->forbids_tasks = forbade_tasks;
    flow->at = outer;
    return is_well;
}

bool user_task_create(Flow *flow, Walk *walk)
{
    g_auto(OpenTask) task = {.fields = user_task_new()};
    if (!assign(flow, walk->node, &task))
        return false;
    g_autoptr(Text) detail = user_task_store(task.fields);
    if (!flow_afford(flow, detail->size))
        return false;
    g_autoptr(Text) offer = user_task_offer(task.fields);
    task.step = flow_add_step(flow, walk,
                              (Entry){.type = ENTRY_WAIT_STARTED,
                                      .role = ROLE_USER,
                                      .name = walk->node->id,
                                      .agent = task.assignee,
                                      .detail = detail,
                                      .offer = offer});
    return user_task_notify(flow, &task, LISTEN_CREATE, NULL) &&
           (task.assignee == NULL || user_task_notify(flow, &task, LISTEN_ASSIGNMENT, NULL)) &&
           user_task_set_timeouts(flow, walk) && walk_to(walk, STAGE_REST);
}

/* Its listeners may have to wait for workers, so what they need of the task is kept with the token. */
bool user_task_complete(Flow *flow, const Step *step)
{
    Walk walk;
    if (!flow_walk(flow, record_token(flow->record, step->token), STAGE_LEAVE, &walk))
        return false;
    if (node_listens(walk.node, LISTEN_COMPLETE, NULL)) {
        g_autofree char *encoded = g_base64_encode((const guchar *)step->detail->data, step->detail->size);
        GPtrArray *parts = value_array_new();
        g_ptr_array_add(parts, value_whole(VALUE_LONG, step->number));
        g_ptr_array_add(parts, value_text(step->agent));
        g_ptr_array_add(parts, value_string(encoded));
        g_autoptr(Value) note = value_list(parts);
        flow_note(flow, walk.token, "task", note);
        flow_copy_scope(flow, -step->number, walk_token(flow, &walk), walk.visit);
        walk.stage = STAGE_COMPLETE_LISTENERS;
    }
    flow_close_step(flow, step);
    flow_push(flow, &walk);
    return true;
}

bool user_task_listen_to_completion(Flow *flow, Walk *walk)
{
    g_autoptr(Value) note = flow_read_note(flow, walk->token, "task");
    Value *const *parts = (Value *const *)value_items(note)->pdata;
    gsize size;
    g_autofree guchar *bytes = g_base64_decode(value_content(parts[2])->data, &size);
    g_autoptr(Text) detail = text_new(bytes, size);
    g_auto(OpenTask) task = {value_as_whole(parts[0]), user_task_load(detail), value_to_text(parts[1]), false};
    bool is_done;
    flow->task = &task;
    bool is_well = listen_next(flow, walk, walk->node->listeners, LISTEN_COMPLETE, &is_done);
    flow->task = NULL;
    if (!is_well || !is_done)
        return is_well;
    flow_note(flow, walk->token, "task", NULL);
    return walk_to(walk, STAGE_LEAVE);
}

static void set_delegation(OpenTask *task, const char *state)
{
    text_unref(task->fields->delegation);
    task->fields->delegation = text_from(state);
}

static void edit(OpenTask *task, const UserTask *edited)
{
    UserTask *fields = task->fields;
    text_set(&fields->name, edited->name);
    text_set(&fields->description, edited->description);
    text_set(&fields->owner, edited->owner);
    text_set(&fields->delegation, edited->delegation);
    fields->priority = edited->priority;
    fields->due = edited->due;
    fields->follow_up = edited->follow_up;
}

static void change_link(OpenTask *task, const Action *action)
{
    bool adds = action->kind == ACTION_LINK;
    if (text_is(action->name, "assignee"))
        text_set(&task->assignee, adds ? action->worker : NULL);
    else if (text_is(action->name, "owner"))
        text_set(&task->fields->owner, adds ? action->worker : NULL);
    else
        (adds ? user_task_link : user_task_unlink)(task->fields,
                                                   (IdentityLink){action->name, action->worker, action->key});
}

static bool change(Flow *flow, OpenTask *task, ActionKind kind)
{
    const Action *action = flow->action;
    g_autoptr(Text) earlier = text_ref(task->assignee);
    if (kind == ACTION_CLAIM && action->worker != NULL && earlier != NULL && !text_equal(earlier, action->worker))
        return fail(flow->error, PAWL_ERROR_NOT_HOLDER, "Task is already claimed by someone else: %s", earlier->data);
    if (kind == ACTION_LINK || kind == ACTION_UNLINK)
        change_link(task, action);
    else
        text_set(&task->assignee, kind == ACTION_RESOLVE ? task->fields->owner : action->worker);
    if (kind == ACTION_DELEGATE && task->fields->owner == NULL)
        text_set(&task->fields->owner, earlier);
    if (kind == ACTION_DELEGATE || kind == ACTION_RESOLVE)
        set_delegation(task, kind == ACTION_DELEGATE ? "PENDING" : "RESOLVED");
    if (kind == ACTION_EDIT)
        edit(task, action->edit);
    task->fields->updated = flow->scope.now;
    task->has_changed = true;
    return user_task_notify(flow, task, LISTEN_UPDATE, NULL) &&
           (text_equal(earlier, task->assignee) || user_task_notify(flow, task, LISTEN_ASSIGNMENT, NULL));
}

static bool take_variables(Flow *flow, const Walk *walk, OpenTask *task)
{
    Action *action = flow->action;
    g_autoptr(GArray) variables = variables_new();
    variables_append(variables, action->variables);
    g_autoptr(Text) key = NULL;
    flow->at = walk;
    flow->task = task;
    flow->forbids_tasks = true;
    flow->scope.hosts = 1U << HOST_EXECUTION | 1U << HOST_TASK;
    bool is_well = !action->is_form || form_submit(&walk->node->form, &flow->scope, variables, &key, flow->error);
    flow->forbids_tasks = false;
    flow->task = NULL;
    flow->at = NULL;
    return is_well && flow_set_all(flow, flow_scopes(flow, walk), false, variables) &&
           flow_set_all(flow, scope_walk(flow->catalog, flow->record, (Place){.step = task->step}), true,
                        action->local_variables);
}

bool user_task_act(Flow *flow, const Step *step)
{
    const Action *action = flow->action;
    Walk walk;
    if (!flow_walk(flow, record_token(flow->record, step->token), STAGE_EXECUTE, &walk))
        return false;
    g_auto(OpenTask) task;
    user_task_open(step, &task);
    if (!take_variables(flow, &walk, &task))
        return false;
    bool is_caught;
    switch (action->kind) {
    case ACTION_COMPLETE:
        /* A delegate who submits the form hands the task back. */
        if (action->is_form && text_is(task.fields->delegation, "PENDING"))
            return change(flow, &task, ACTION_RESOLVE);
        return user_task_complete(flow, step);
    case ACTION_THROW:
        if (!user_task_notify(flow, &task, LISTEN_DELETE, NULL))
            return false;
        FLOW_EMIT(flow, ENTRY_STEP_CANCELLED, .number = step->number, .name = step->name);
        return throw_error(flow, &walk, action->name, action->message);
    case ACTION_ESCALATE:
        return throw_escalation(flow, &walk, action->name, &is_caught) &&
               (is_caught ||
                flow_fail(
                    flow,
                    "%s throws an escalation event with escalationCode '%s', but no escalation handler was defined",
                    walk.node->id->data, text_string(action->name)));
    default:
        return change(flow, &task, action->kind);
    }
}

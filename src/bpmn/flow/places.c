#include "bpmn/flow/places.h"

#include "bpmn/flow/scopes.h"
#include "bpmn/value/forms.h"

#include <string.h>

PlaceText place_format(const InstanceId *run, Place place)
{
    PlaceText out;
    char *end = g_stpcpy(out.text, id_format(run).text);
    size_t room = sizeof out.text - (size_t)(end - out.text);
    if (place.step != 0)
        g_snprintf(end, room, ".s%" PRId64, place.step);
    else if (place.visit != 0 && place.visit != place.token)
        g_snprintf(end, room, ".%" PRId64 ".%" PRId64, place.token, place.visit);
    else if (place.token != ROOT_TOKEN)
        g_snprintf(end, room, ".%" PRId64, place.token);
    return out;
}

static bool parse_number(const char *text, int64_t *number)
{
    return g_ascii_isdigit(*text) && g_ascii_string_to_signed(text, 10, 1, INT32_MAX, number, NULL);
}

bool place_parse(const char *text, InstanceId *run, Place *place)
{
    const char *colon = strrchr(text, ':');
    g_auto(GStrv) parts = g_strsplit(colon != NULL ? colon + 1 : text, ".", 4);
    guint count = g_strv_length(parts);
    *place = count == 1 ? ROOT_PLACE : (Place){0};
    if (count == 0 || count > 3 || !id_parse(parts[0], strlen(parts[0]), run))
        return false;
    if (count == 2 && parts[1][0] == 's')
        return parse_number(parts[1] + 1, &place->step);
    return count == 1 ||
           (parse_number(parts[1], &place->token) && (count == 2 || parse_number(parts[2], &place->visit)));
}

Text *activity_instance_id(const InstanceId *run, const Text *element, int64_t token, int64_t visit)
{
    PlaceText place = place_format(run, (Place){token, visit, 0});
    return element == NULL ? text_from(place.text) : text_printf("%s:%s", element->data, place.text);
}

const Token *place_token(const Record *record, Place place)
{
    const Step *step = place.step == 0 ? NULL : record_step(record, place.step);
    const Token *token = record_token(record, step != NULL ? step->token : place.token);
    bool is_there =
        token != NULL && token->kind != TOKEN_COMPENSABLE && (place.visit == 0 || place.visit == token->visit);
    return is_there ? token : NULL;
}

const Node *token_node(const Catalog *catalog, const Token *token)
{
    const Definition *definition = catalog_definition(catalog, token->definition);
    if (definition == NULL || definition->model == NULL)
        return NULL;
    return token->element == NULL ? &definition->model->root : model_node(definition->model, token->element);
}

static Place scope_execution(const Token *token)
{
    return (Place){.token = token->number, .visit = token->kind == TOKEN_PROCESS ? 0 : token->visit};
}

/* A path with no sibling runs in its parent's execution, except as one of several instances or as a compensation. */
static const Token *sole_path(const Catalog *catalog, const Record *record, const Token *parent)
{
    const Token *child = record_child(record, parent->number, false, 0);
    if (child == NULL || child->kind != TOKEN_PATH ||
        record_child(record, parent->number, false, child->number) != NULL)
        return NULL;
    const Node *node = token_node(catalog, parent);
    bool shares =
        node == NULL || node_has_flow(node) || (node->kind == NODE_MULTI_INSTANCE && node->loop.is_sequential);
    return shares && parent->visit != 0 ? child : NULL;
}

Place token_execution(const Catalog *catalog, const Record *record, const Token *token)
{
    const Node *node = token->kind == TOKEN_PATH && token->visit != 0 ? token_node(catalog, token) : NULL;
    if (token->kind == TOKEN_PROCESS || (node != NULL && node->is_scope))
        return scope_execution(token);
    const Token *parent = record_token(record, token->parent);
    if (parent != NULL && (token->kind == TOKEN_COMPENSABLE || sole_path(catalog, record, parent) == token))
        return scope_execution(parent);
    return (Place){.token = token->number};
}

Place step_execution(const Catalog *catalog, const Record *record, const Step *step)
{
    const Token *token = record_token(record, step->token);
    return token == NULL ? ROOT_PLACE : token_execution(catalog, record, token);
}

ScopeWalk scope_walk(const Catalog *catalog, const Record *record, Place place)
{
    const Token *token = place_token(record, place);
    if (token == NULL)
        return (ScopeWalk){0};
    const Step *step = place.step == 0 ? NULL : record_step(record, place.step);
    if (step != NULL && step->role == ROLE_USER)
        return (ScopeWalk){record, token, -step->number, -step->number};
    if (step != NULL)
        return scope_walk_inside(catalog, record, token);
    int64_t own = place.visit != 0 ? place.visit : token->number;
    const Token *path = own == token->visit ? sole_path(catalog, record, token) : NULL;
    return path != NULL ? (ScopeWalk){record, path, path->number, own} : (ScopeWalk){record, token, own, own};
}

ScopeWalk scope_walk_inside(const Catalog *catalog, const Record *record, const Token *token)
{
    Place execution = token_execution(catalog, record, token);
    ScopeWalk walk = scope_walk_from(record, token);
    walk.local = execution.visit != 0 ? execution.visit : execution.token;
    return walk;
}

void scope_walk_next(ScopeWalk *walk)
{
    const Token *token = walk->token;
    /* A damaged token's own numbers may be negative too. */
    bool is_task = walk->scope < 0 && walk->scope != token->visit && walk->scope != token->number;
    if (is_task || (walk->scope == token->number && token->kind != TOKEN_PROCESS)) {
        walk->token = is_task ? token : record_token(walk->record, token->parent);
        walk->scope = scope_walk_from(walk->record, walk->token).scope;
    } else {
        walk->scope = token->kind == TOKEN_PROCESS ? 0 : token->number;
    }
}

Value *variable_value(Variable *variable)
{
    if (variable->decoded == NULL) {
        Value *value = variable->value->data == NULL ? NULL : value_load(variable->value);
        variable->decoded = value != NULL ? value : value_null();
        variable->free_decoded = (GDestroyNotify)value_unref;
    }
    return variable->decoded;
}

void scope_collect(ScopeWalk walk, bool is_local, GArray *variables)
{
    /* Names can repeat only once a second source has any. */
    g_autoptr(GHashTable) seen = NULL;
    FOR_EACH_SCOPE(walk, is_local)
    {
        guint earlier = variables->len;
        FOR_EACH_VARIABLE (variable, walk.record, walk.scope) {
            if (is_internal_name(variable->name))
                continue;
            if (earlier > 0 && seen == NULL) {
                seen = text_table_new(NULL);
                for (guint i = 0; i < earlier; i++)
                    g_hash_table_add(seen, text_ref(g_array_index(variables, NamedValue, i).name));
            }
            if (seen == NULL || g_hash_table_add(seen, text_ref(variable->name)))
                variables_add(variables, variable->name, value_ref(variable_value(variable)));
        }
    }
}

GArray *place_variables(const Catalog *catalog, const Record *record, Place place, bool is_local)
{
    GArray *variables = variables_new();
    scope_collect(scope_walk(catalog, record, place), is_local, variables);
    return variables;
}

Value *place_variable(const Catalog *catalog, const Record *record, Place place, bool is_local, const char *name)
{
    ScopeWalk walk = scope_walk(catalog, record, place);
    FOR_EACH_SCOPE(walk, is_local)
    {
        Variable *variable = record_variable(record, walk.scope, name);
        if (variable != NULL && !is_internal_name(variable->name))
            return value_ref(variable_value(variable));
    }
    return NULL;
}

GArray *task_variables(const Catalog *catalog, const Record *record, const Step *task, const GPtrArray *names,
                       bool is_local)
{
    g_autoptr(Value) own = task->detail == NULL ? NULL : value_load(task->detail);
    const GArray *inputs = own == NULL ? NULL : value_members(own);
    Place place = {.step = task->number};
    GArray *variables = variables_new();
    if (names == NULL) {
        variables_append(variables, inputs);
        scope_collect(scope_walk(catalog, record, place), is_local, variables);
    }
    for (guint i = 0; i < count_of(names); i++) {
        Text *name = names->pdata[i];
        Value *input = variables_find(inputs, name->data);
        Value *value = input != NULL ? value_ref(input) : place_variable(catalog, record, place, is_local, name->data);
        if (value != NULL && variables_find(variables, name->data) == NULL)
            variables_add(variables, name, g_steal_pointer(&value));
        if (value != NULL)
            value_unref(value);
    }
    return variables;
}

static void drop_collection(const Catalog *catalog, const Record *record, const Token *body, GArray *variables)
{
    const Node *node = token_node(catalog, body);
    if (node == NULL || node->loop.element_variable == NULL)
        return;
    const char *name = node->loop.collection != NULL ? formula_sole_name(node->loop.collection)
                                                     : text_string(node->loop.collection_variable);
    g_autoptr(Value) collection =
        name == NULL ? NULL : place_variable(catalog, record, (Place){body->number, body->visit, 0}, false, name);
    for (guint i = variables->len; collection != NULL && i-- > 0;) {
        const NamedValue *variable = &g_array_index(variables, NamedValue, i);
        if (variable->value == collection && text_is(variable->name, name))
            g_array_remove_index(variables, i);
    }
}

Text *task_plain_input(const Catalog *catalog, const Record *record, const Step *task)
{
    g_autoptr(GArray) variables = task_variables(catalog, record, task, NULL, false);
    const Token *token = record_token(record, task->token);
    while (token->kind != TOKEN_PROCESS && (token = record_token(record, token->parent))->kind != TOKEN_PROCESS)
        drop_collection(catalog, record, token, variables);
    return variables_to_plain(variables);
}

bool step_is_job(const Step *step)
{
    return step->role == ROLE_TIMER || step->role == ROLE_TIMEOUT || step->role == ROLE_ASYNC ||
           (step->role != ROLE_NONE && step->outcome != OUTCOME_NONE && step->phase != PHASE_DONE);
}

int64_t step_retries(const Step *step)
{
    if (step->phase == PHASE_STUCK)
        return 0;
    return step->retries > 0 ? step->retries - 1 : step_is_job(step) ? JOB_ATTEMPTS : -1;
}

JobPlace step_job_place(const Step *job)
{
    if (job->role == ROLE_TIMER || job->role == ROLE_TIMEOUT)
        return JOB_TIMER;
    return job->stage > STAGE_DEPART ? JOB_ASYNC_AFTER : JOB_ASYNC_BEFORE;
}

bool token_is_in_transition(const Record *record, const Token *token)
{
    return token->kind == TOKEN_PATH && token->visit == 0 && record_child(record, token->number, false, 0) == NULL;
}

#include "agent/catalog.h"

#include "base/limits.h"
#include "errors.h"
#include "values/encoding.h"

static void task_free(void *data)
{
    TaskDefinition *task = data;
    g_free(task->name);
    g_free(task);
}

static void workflow_free(void *data)
{
    Definition *workflow = data;
    for (size_t i = 0; i < workflow->version_count; i++)
        g_free((char *)workflow->versions[i].name);
    g_free(workflow->versions);
    g_free(workflow->name);
    g_free(workflow);
}

void catalog_init(Catalog *catalog)
{
    *catalog = (Catalog){
        .tasks = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, task_free),
        .workflows = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, workflow_free),
        .policies = json_pack("{s{} s{}}", "task", "workflow"),
        .schedules = json_pack("{s[] s[] s[]}", "tasks", "workflows", "schedules"),
    };
}

void catalog_clear(Catalog *catalog)
{
    g_hash_table_destroy(catalog->tasks);
    g_hash_table_destroy(catalog->workflows);
    json_decref(catalog->policies);
    json_decref(catalog->schedules);
    pawl_error_free(catalog->fault);
}

void *catalog_find(GHashTable *table, const msgpack_object *name)
{
    char string[NAME_BYTES_MAX + 1];
    if (name->type != MSGPACK_OBJECT_STR || name->via.str.size > NAME_BYTES_MAX)
        return NULL;
    memcpy(string, name->via.str.ptr, name->via.str.size);
    string[name->via.str.size] = '\0';
    return g_hash_table_lookup(table, string);
}

static json_t *read_json(Catalog *catalog, const char *json, Subject subject)
{
    g_autoptr(Text) text = text_from(json);
    return decode(text, subject, &catalog->fault);
}

/* `kind` is "task" or "workflow". */
static bool declare(Catalog *catalog, const char *kind, const char *name, const char *policy, const char *schedules)
{
    bool is_task = strcmp(kind, "task") == 0;
    if (!check_name(name, is_task ? "A task's name" : "A workflow's name", &catalog->fault))
        return false;
    if (g_hash_table_contains(is_task ? catalog->tasks : catalog->workflows, name))
        return invalid(&catalog->fault, "The %s %s is defined twice", kind, name);
    json_object_set_new(json_object_get(catalog->policies, kind), name,
                        read_json(catalog, policy, (Subject){"the policy", name}));
    json_array_append_new(json_object_get(catalog->schedules, is_task ? "tasks" : "workflows"), json_string(name));
    json_auto_t *list = read_json(catalog, schedules != NULL ? schedules : "[]", (Subject){"the schedules", name});
    bool is_valid = json_is_array(list);
    for (size_t i = 0; is_valid && i < json_array_size(list); i++) {
        json_t *schedule = json_array_get(list, i);
        /* A schedule's name is part of a URL. */
        g_autofree char *default_name = g_strdelimit(g_strdup(name), "/", '-');
        is_valid = json_object_update_missing_new(schedule, json_pack("{ss}", "name", default_name)) == 0;
        json_object_set_new(schedule, kind, json_string(name));
        json_array_append(json_object_get(catalog->schedules, "schedules"), schedule);
    }
    return is_valid || invalid(&catalog->fault, "The schedules of %s must be a JSON array of objects", name);
}

void pawl_agent_add_task(pawl_agent *agent, const pawl_task_definition *given)
{
    if (agent == NULL)
        return;
    Catalog *catalog = &agent->catalog;
    g_autoptr(pawl_error) fault = NULL;
    if (!declare(catalog, "task", given->name, given->policy, given->schedules))
        return;
    if (given->function == NULL)
        invalid(&catalog->fault, "The task %s has no function", given->name);
    if (!check_task_options(&given->options, &fault))
        invalid(&catalog->fault, "%s: %s", given->name, fault->message);
    TaskDefinition *task = g_new(TaskDefinition, 1);
    *task = (TaskDefinition){g_strdup(given->name), given->function, given->data, given->options};
    g_hash_table_insert(catalog->tasks, task->name, task);
}

static void add_version(Catalog *catalog, Definition *workflow, pawl_version version)
{
    if (!check_name(version.name, "A version's name", &catalog->fault))
        return;
    if (version.function == NULL)
        invalid(&catalog->fault, "The workflow %s has no function", version.name);
    for (size_t i = 0; i < workflow->version_count; i++)
        if (g_strcmp0(workflow->versions[i].name, version.name) == 0)
            invalid(&catalog->fault, "The workflow %s lists the version %s twice", workflow->name, version.name);
    workflow->versions = g_renew(pawl_version, workflow->versions, workflow->version_count + 1);
    workflow->versions[workflow->version_count++] = (pawl_version){g_strdup(version.name), version.function};
}

void pawl_agent_add_workflow(pawl_agent *agent, const pawl_workflow_definition *given)
{
    if (agent == NULL)
        return;
    Catalog *catalog = &agent->catalog;
    if (!declare(catalog, "workflow", given->name, given->policy, given->schedules))
        return;
    Definition *workflow = g_new(Definition, 1);
    *workflow = (Definition){.runtime = &agent->runtime, .name = g_strdup(given->name), .data = given->data};
    g_hash_table_insert(catalog->workflows, workflow->name, workflow);
    for (const pawl_version *each = given->versions; each != NULL && (each->name != NULL || each->function != NULL);
         each++)
        add_version(catalog, workflow, *each);
    if (workflow->version_count == 0)
        add_version(catalog, workflow, (pawl_version){given->name, given->function});
    else if (given->function != NULL)
        invalid(&catalog->fault, "The workflow %s must have a function or versions, not both", given->name);
}

static void pack_json(GString *out, json_t *value)
{
    g_autoptr(Text) text = NULL;
    encode(json_incref(value), (Subject){"the declarations", "the agent"}, &text, NULL);
    pack_text(out, text);
}

static void pack_task(void *name, void *task, void *out)
{
    pack_string(out, name);
    pack_task_options(out, &((TaskDefinition *)task)->options);
}

static void pack_workflow(void *name, void *value, void *out)
{
    const Definition *workflow = value;
    pack_string(out, name);
    pack_array(out, workflow->version_count);
    for (size_t i = 0; i < workflow->version_count; i++)
        pack_string(out, workflow->versions[i].name);
}

void catalog_pack(const Catalog *catalog, GString *out)
{
    pack_string(out, "tasks");
    pack_map(out, g_hash_table_size(catalog->tasks));
    g_hash_table_foreach(catalog->tasks, pack_task, out);
    pack_string(out, "workflows");
    pack_map(out, g_hash_table_size(catalog->workflows));
    g_hash_table_foreach(catalog->workflows, pack_workflow, out);
    pack_string(out, "policies");
    pack_json(out, catalog->policies);
}

Request *catalog_declare_schedules(const Catalog *catalog)
{
    Request *request = request_new("schedule", 4);
    pack_nil(request->out);
    pack_string(request->out, "declare");
    pack_nil(request->out);
    pack_json(request->out, catalog->schedules);
    return request;
}

/* What can change about a definition after it has been deployed. */
#include "bpmn/catalog/internal.h"

#include "core/hints.h"

static json_t *copy_settings(const Editing *editing, const Definition *definition)
{
    const json_t *settings = catalog_settings(editing->catalog, definition);
    return settings == NULL ? json_object() : json_deep_copy(settings);
}

static void store_settings(Editing *editing, const Definition *definition, const json_t *settings)
{
    g_autoptr(Text) stored = json_to_text(settings);
    editing_set(editing, SETTINGS_PREFIX, definition->id, stored);
}

static json_t *inner_object(json_t *object, const char *name)
{
    if (json_object_get(object, name) == NULL)
        json_object_set_new(object, name, json_object());
    return json_object_get(object, name);
}

static json_t *job_settings(json_t *settings, const JobDefinition *job)
{
    g_autofree char *name = job_settings_name(job->node->id, job->place);
    return inner_object(inner_object(settings, "jobs"), name);
}

static bool remove_deployment(Editing *editing, const Text *id)
{
    const Deployment *deployment = catalog_deployment(editing->catalog, id);
    if (deployment == NULL)
        return fail(editing->stepping->error, PAWL_ERROR_NOT_FOUND, "the deployment %s has been deleted", id->data);
    for (guint i = 0; i < deployment->resources->len; i++)
        editing_set(editing, RESOURCE_PREFIX, ((const Resource *)deployment->resources->pdata[i])->id, NULL);
    for (guint i = 0; i < deployment->definitions->len; i++) {
        const Definition *definition = deployment->definitions->pdata[i];
        editing_set(editing, SETTINGS_PREFIX, definition->id, NULL);
        if (definition->kind == DEFINITION_PROCESS)
            editing_set(editing, LOST_PREFIX, definition->key, definition->version_name);
    }
    editing_set(editing, DEPLOYMENT_PREFIX, id, NULL);
    return true;
}

/* The version that takes the place of `definition`, if that is the latest. */
static const Definition *find_heir(const Catalog *catalog, const Definition *definition, GHashTable *removed)
{
    if (!catalog_is_latest(catalog, definition) || definition->kind != DEFINITION_PROCESS)
        return NULL;
    const GPtrArray *all = catalog_versions(catalog, definition->kind, definition->key, definition->deployment->tenant);
    for (guint i = all->len; i-- > 0;)
        if (!g_hash_table_contains(removed, ((const Definition *)all->pdata[i])->id))
            return all->pdata[i];
    return NULL;
}

/* `taken` has the key of each heir so far, by tenant and message. */
static bool take_message(const Catalog *catalog, const Definition *heir, const Text *name, GHashTable *removed,
                         GHashTable *taken, GError **error)
{
    Text *place = GROUP("", heir->deployment->tenant, name);
    const Text *rival = g_hash_table_lookup(taken, place);
    g_hash_table_insert(taken, place, heir->key);
    const GArray *events = catalog_start_events(catalog, EVENT_MESSAGE, name);
    for (guint i = 0; i < events->len; i++) {
        const Definition *other = g_array_index(events, StartEvent, i).definition;
        if (text_equal(other->deployment->tenant, heir->deployment->tenant) &&
            !g_hash_table_contains(removed, other->id))
            rival = other->key;
    }
    return rival == NULL ||
           fail(error, PAWL_ERROR_IN_USE,
                "%s would be the latest version again, but there already is a message event subscription for the "
                "message with name '%s': it starts the process %s",
                heir->id->data, name->data, rival->data);
}

bool catalog_check_removal(const Catalog *catalog, const GPtrArray *ids, GError **error)
{
    g_autoptr(GHashTable) removed = text_table_new(NULL);
    g_autoptr(GHashTable) taken = text_table_new(NULL);
    for (guint i = 0; i < ids->len; i++)
        g_hash_table_add(removed, text_ref(ids->pdata[i]));
    for (guint i = 0; i < ids->len; i++) {
        const Definition *heir = find_heir(catalog, catalog_definition(catalog, ids->pdata[i]), removed);
        for (guint j = 0; heir != NULL && j < definition_openings(heir)->len; j++) {
            const Opening *opening = &g_array_index(definition_openings(heir), Opening, j);
            if (opening->node->event.kind == EVENT_MESSAGE && opening->name != NULL &&
                !take_message(catalog, heir, opening->name, removed, taken, error))
                return false;
        }
    }
    return true;
}

bool remove_definitions(Editing *editing, const CatalogChange *change)
{
    if (!catalog_check_removal(editing->catalog, change->definitions, editing->stepping->error))
        return false;
    if (change->id != NULL && !remove_deployment(editing, change->id))
        return false;
    json_auto_t *deleted = json_pack("{s:b}", "deleted", true);
    for (guint i = 0; change->id == NULL && i < change->definitions->len; i++) {
        const Definition *definition = catalog_definition(editing->catalog, change->definitions->pdata[i]);
        if (definition != NULL)
            store_settings(editing, definition, deleted);
    }
    editing_publish(editing, NULL);
    return true;
}

/* As in Camunda, a process takes its job definitions along, and they take their start timers along unless just one of
 * them is meant. */
void apply_suspension(Editing *editing, const Suspension *suspension)
{
    g_autoptr(GPtrArray) targets = suspension_targets(editing->catalog, suspension);
    g_autoptr(GHashTable) ids = text_table_new(NULL);
    JobDefinition only = {0};
    catalog_job_definition(editing->catalog, suspension->job_definition, &only);
    for (guint i = 0; i < targets->len; i++) {
        const Definition *definition = targets->pdata[i];
        json_auto_t *settings = copy_settings(editing, definition);
        if (!suspension->is_of_jobs)
            json_object_set_new(settings, "suspended", json_boolean(suspension->is_suspended));
        g_autoptr(GArray) jobs = definition_jobs(definition);
        for (guint j = 0; j < jobs->len; j++) {
            const JobDefinition *job = &g_array_index(jobs, JobDefinition, j);
            if (only.node == NULL || (job->node == only.node && job->place == only.place))
                json_object_set_new(job_settings(settings, job), "suspended", json_boolean(suspension->is_suspended));
        }
        store_settings(editing, definition, settings);
        g_hash_table_add(ids, text_ref(definition->id));
    }
    if (only.node == NULL || (only.place == JOB_TIMER && suspension->reaches_instances))
        timers_hold(editing, ids, only.node == NULL ? NULL : only.node->id, suspension->is_suspended);
}

bool set_job_priority(Editing *editing, const CatalogChange *change)
{
    JobDefinition job;
    if (!catalog_job_definition(editing->catalog, change->id, &job))
        return fail(editing->stepping->error, PAWL_ERROR_NOT_FOUND, "the job definition has been deleted");
    json_auto_t *settings = copy_settings(editing, job.definition);
    if (change->has_number)
        json_object_set_new(job_settings(settings, &job), "priority", json_integer(change->number));
    else
        json_object_del(job_settings(settings, &job), "priority");
    store_settings(editing, job.definition, settings);
    editing_publish(editing, NULL);
    return true;
}

bool set_history_days(Editing *editing, const CatalogChange *change)
{
    const Definition *definition = catalog_definition(editing->catalog, change->id);
    if (definition == NULL)
        return fail(editing->stepping->error, PAWL_ERROR_NOT_FOUND, "the definition has been deleted");
    json_auto_t *settings = copy_settings(editing, definition);
    json_object_set_new(settings, "historyDays", json_integer(change->has_number ? change->number : -1));
    store_settings(editing, definition, settings);
    editing_publish(editing, NULL);
    return true;
}

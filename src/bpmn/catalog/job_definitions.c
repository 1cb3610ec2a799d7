#include "bpmn/catalog/internal.h"

char *job_settings_name(const Text *element, JobPlace place)
{
    return g_strdup_printf("%d%s", (int)place, element == NULL ? "" : element->data);
}

JobSettings catalog_job_settings(const Catalog *catalog, const Definition *definition, const Text *element,
                                 JobPlace place)
{
    const json_t *jobs = json_object_get(catalog_settings(catalog, definition), "jobs");
    g_autofree char *name = jobs == NULL ? NULL : job_settings_name(element, place);
    const json_t *settings = json_object_get(jobs, name);
    const json_t *priority = json_object_get(settings, "priority");
    return (JobSettings){json_is_true(json_object_get(settings, "suspended")), priority != NULL,
                         json_integer_value(priority)};
}

/* An element's id may have characters that clients do not escape in a path, such as the # of a multi-instance body. */
Text *job_definition_id(const Definition *definition, const Text *element, JobPlace place)
{
    g_autofree char *name = job_settings_name(element, place);
    return text_printf("%s.%016" PRIx64, definition->id->data, (uint64_t)digest(name, strlen(name)));
}

static bool has_timer(const Node *node)
{
    return node->event.kind == EVENT_TIMER || node_listens(node, LISTEN_TIMEOUT, NULL);
}

static int compare_jobs(const void *left, const void *right)
{
    const JobDefinition *a = left;
    const JobDefinition *b = right;
    if (a->node == b->node)
        return COMPARE(a->place, b->place);
    return a->node->line != b->node->line ? COMPARE(a->node->line, b->node->line)
                                          : text_compare(a->node->id, b->node->id);
}

GArray *definition_jobs(const Definition *definition)
{
    GArray *jobs = g_array_new(FALSE, FALSE, sizeof(JobDefinition));
    if (definition->model == NULL)
        return jobs;
    GHashTableIter nodes;
    g_hash_table_iter_init(&nodes, definition->model->nodes);
    for (void *next; g_hash_table_iter_next(&nodes, NULL, &next);) {
        const Node *node = next;
        const bool has[] = {
            [JOB_ASYNC_BEFORE] = node->is_async_before,
            [JOB_ASYNC_AFTER] = node->is_async_after,
            [JOB_TIMER] = has_timer(node),
        };
        for (size_t place = 0; place < G_N_ELEMENTS(has); place++)
            if (has[place])
                g_array_append_vals(jobs, &(JobDefinition){definition, node, (JobPlace)place}, 1);
    }
    g_array_sort(jobs, compare_jobs);
    return jobs;
}

bool catalog_job_definition(const Catalog *catalog, const Text *id, JobDefinition *found)
{
    const char *dot = id == NULL ? NULL : strrchr(id->data, '.');
    g_autoptr(Text) definition_id = dot == NULL ? NULL : text_new(id->data, (size_t)(dot - id->data));
    const Definition *definition = catalog_definition(catalog, definition_id);
    g_autoptr(GArray) jobs = definition == NULL ? NULL : definition_jobs(definition);
    for (guint i = 0; i < array_size(jobs); i++) {
        const JobDefinition *job = &g_array_index(jobs, JobDefinition, i);
        g_autoptr(Text) own = job_definition_id(definition, job->node->id, job->place);
        if (text_equal(own, id)) {
            *found = *job;
            return true;
        }
    }
    return false;
}

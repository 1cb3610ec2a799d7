/* Counts for each definition, or for each activity of one. They come from the sizes of groups, and read no record. */
#include "api/camunda/rows/kinds.h"
#include "api/camunda/rows/members.h"
#include "bpmn/history/whereabouts.h"

#define DTO_PACKAGE "org.camunda.bpm.engine.rest.dto.repository."

typedef struct {
    int64_t instances;
    int64_t failed_jobs;
    int64_t incidents[2]; /* By whether they are external. */
} Counts;

#define COUNTS ((const Counts *)row->item)

typedef struct {
    Sink sink;
    const Row *source; /* Its definition, if it has one, is the one whose activities are counted. */
    GTree *counts;     /* By the id of a definition, or of an element. */
    int64_t group_size;
} Census;

static int compare_ids(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer unused)
{
    return text_compare(a, b);
}

static Counts *counts_of(Census *census, const Text *id)
{
    Counts *counts = g_tree_lookup(census->counts, id);
    if (counts == NULL) {
        counts = g_new0(Counts, 1);
        g_tree_insert(census->counts, text_ref((Text *)id), counts);
    }
    return counts;
}

static bool wants_incidents(const Row *row, bool are_external)
{
    return row->options & (are_external ? OPTION_TASK_INCIDENTS : OPTION_JOB_INCIDENTS);
}

static void take_incident(Sink *sink, const Row *row)
{
    Census *census = (Census *)sink;
    const Definition *only = census->source->definition;
    const IncidentItem *incident = row->item;
    const Text *id = only == NULL ? row->definition->id : row->definition == only ? row->element : NULL;
    if (id == NULL)
        return;
    if ((row->options & OPTION_FAILED_JOBS) && !incident->is_external && incident->call == 0)
        counts_of(census, id)->failed_jobs += census->group_size;
    if (wants_incidents(row, incident->is_external) && (incident->call == 0 || !(row->options & OPTION_ROOT_CAUSES)))
        counts_of(census, id)->incidents[incident->is_external] += census->group_size;
}

static void count_tokens(Census *census, const GroupCount *group)
{
    const Definition *only = census->source->definition;
    g_autoptr(Text) definition = group_name(group->group, 1);
    g_autoptr(Text) element = group_name(group->group, 2);
    const Node *node = only == NULL || element == NULL ? NULL : model_node(only->model, element);
    if (only == NULL ? element == NULL : node != NULL && !node_is_container(node))
        counts_of(census, only == NULL ? definition : element)->instances += group->count;
}

static GTree *take_census(const Row *source)
{
    Census census = {
        {take_incident}, source, g_tree_new_full(compare_ids, NULL, (GDestroyNotify)text_unref, g_free), 0};
    const Text *names[] = {source->space, source->definition == NULL ? NULL : source->definition->id};
    g_autoptr(GArray) tokens = query_groups(source->store, GROUP_TOKENS, names, 2, source->error);
    for (guint i = 0; i < array_size(tokens); i++)
        count_tokens(&census, &g_array_index(tokens, GroupCount, i));
    g_autoptr(GArray) incidents =
        tokens == NULL ? NULL : query_groups(source->store, GROUP_INCIDENTS, names, 1, source->error);
    for (guint i = 0; i < array_size(incidents); i++) {
        census.group_size = g_array_index(incidents, GroupCount, i).count;
        list_incident_group(source, g_array_index(incidents, GroupCount, i).group, &census.sink);
    }
    return census.counts;
}

static void list_definition_counts(const Row *source, Sink *sink)
{
    g_autoptr(GTree) counts = take_census(source);
    const GPtrArray *definitions = catalog_definitions(source->catalog, DEFINITION_PROCESS);
    const Counts none = {0};
    Row row = *source;
    for (guint i = 0; i < definitions->len; i++) {
        row.definition = definitions->pdata[i];
        row.name = row.definition->id;
        row.item = g_tree_lookup(counts, row.name);
        row.item = row.item != NULL ? row.item : &none;
        sink->take(sink, &row);
    }
}

static void list_activity_counts(const Row *source, Sink *sink)
{
    g_autoptr(GTree) counts = take_census(source);
    Row row = *source;
    FOR_EACH_NODE (node, counts) {
        row.name = g_tree_node_key(node);
        row.item = g_tree_node_value(node);
        sink->take(sink, &row);
    }
}

static void put_incident_counts(GString *out, const Row *row)
{
    put_array(out, "incidents");
    for (int is_external = 0; is_external < 2; is_external++) {
        if (COUNTS->incidents[is_external] == 0)
            continue;
        put_object(out, NULL);
        put_string(out, "incidentType", incident_type(is_external));
        put_int(out, "incidentCount", COUNTS->incidents[is_external]);
        end_object(out);
    }
    end_array(out);
}

static void put_activity_extras(GString *out, const Row *row)
{
    put_incident_counts(out, row);
    put_string(out, "@class", DTO_PACKAGE "ActivityStatisticsResultDto");
}

static void put_definition_extras(GString *out, const Row *row)
{
    put_incident_counts(out, row);
    put_string(out, "@class", DTO_PACKAGE "ProcessDefinitionStatisticsResultDto");
    put_object(out, "definition");
    put_definition_members(out, row->catalog, row->definition);
    end_object(out);
}

PRIVATE_READER(read_instances, cell_number(COUNTS->instances))
PRIVATE_READER(read_failed_jobs, cell_number(COUNTS->failed_jobs))

static const Column COLUMNS[] = {
    SHOWN("id", read_name, TEXT, NO_USES),
    SHOWN("instances", read_instances, NUMBER, NO_USES),
    SHOWN("failedJobs", read_failed_jobs, NUMBER, OPTION("failedJobs", OPTION_FAILED_JOBS)),
    HIDDEN(read_null, FLAG, OPTION("incidents", OPTION_JOB_INCIDENTS | OPTION_TASK_INCIDENTS),
           OPTION("rootIncidents", OPTION_JOB_INCIDENTS | OPTION_TASK_INCIDENTS | OPTION_ROOT_CAUSES)),
    {0},
};

const Kind DEFINITION_STATISTICS_ROWS = {
    .parts = {COLUMNS}, .put_more = put_definition_extras, .list_catalog = list_definition_counts};
const Kind ACTIVITY_STATISTICS_ROWS = {
    .parts = {COLUMNS}, .put_more = put_activity_extras, .list_catalog = list_activity_counts};

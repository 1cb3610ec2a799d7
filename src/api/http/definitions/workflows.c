/* The list of workflows, which joins the store's counts with what is deployed and what the agents serve. */
#include "api/http/listing.h"
#include "api/http/routes.h"
#include "core/hints.h"
#include "engine/models/catalogs.h"
#include "engine/pauses.h"
#include "engine/work/workers.h"

typedef struct {
    Text *name; /* NULL for instances that have taken no turn. */
    int64_t counts[STATES];
    int64_t called;    /* The instances that call activities have started, whether open or not. */
    int64_t processes; /* The open instances of a model, whether called or not. */
    int64_t agents;
    bool is_current;
} Version;

typedef struct {
    Text *name;
    GArray *versions;
    GPtrArray *models; /* Of Definition. */
    int64_t agents;
    bool is_stored; /* It has instances, is paused or is deployed. */
    bool is_bpmn;
} Workflow;

static void version_clear(void *version)
{
    text_unref(((Version *)version)->name);
}

static void workflow_free(void *data)
{
    Workflow *workflow = data;
    text_unref(workflow->name);
    g_array_unref(workflow->versions);
    g_ptr_array_unref(workflow->models);
    g_free(workflow);
}

static int compare_names(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer unused)
{
    return text_compare(a, b);
}

static Workflow *find_workflow(GTree *workflows, Text *name)
{
    Workflow *workflow = g_tree_lookup(workflows, name);
    if (workflow == NULL) {
        workflow = g_new(Workflow, 1);
        *workflow = (Workflow){.name = text_ref(name),
                               .versions = g_array_new(FALSE, FALSE, sizeof(Version)),
                               .models = g_ptr_array_new()};
        g_array_set_clear_func(workflow->versions, version_clear);
        g_tree_insert(workflows, name, workflow);
    }
    return workflow;
}

static Version *look_up_version(const Workflow *workflow, const Text *name)
{
    for (guint i = 0; i < workflow->versions->len; i++) {
        if (text_equal(g_array_index(workflow->versions, Version, i).name, name))
            return &g_array_index(workflow->versions, Version, i);
    }
    return NULL;
}

/* A new one goes last if an agent lists it, and otherwise first, as code that is older than theirs. */
static Version *find_version(Workflow *workflow, Text *name, bool is_listed_by_agent)
{
    GArray *versions = workflow->versions;
    Version *known = look_up_version(workflow, name);
    if (known != NULL)
        return known;
    guint place = is_listed_by_agent ? versions->len : 0;
    g_array_insert_vals(versions, place, &(Version){.name = text_ref(name)}, 1);
    return &g_array_index(versions, Version, place);
}

static void add_agent(GTree *workflows, const AgentProfile *agent)
{
    for (guint i = 0; i < agent->versions->len; i++) {
        const ServedVersion *served = &g_array_index(agent->versions, ServedVersion, i);
        Workflow *workflow = find_workflow(workflows, served->workflow);
        Version *version = find_version(workflow, served->version, true);
        bool is_last = i + 1 == agent->versions->len || !text_equal(served[1].workflow, served->workflow);
        version->agents += !agent->is_draining;
        version->is_current = version->is_current || (is_last && !agent->is_draining);
        workflow->agents += is_last && !agent->is_draining;
    }
}

static void add_models(GTree *workflows, const Catalog *catalog)
{
    const GPtrArray *all = catalog_definitions(catalog, DEFINITION_PROCESS);
    for (guint i = 0; i < all->len; i++) {
        const Definition *process = all->pdata[i];
        Workflow *workflow = find_workflow(workflows, process->key);
        workflow->is_stored = workflow->is_bpmn = true;
        g_ptr_array_add(workflow->models, all->pdata[i]);
        if (catalog_latest(catalog, DEFINITION_PROCESS, process->key, process->deployment->tenant) == process)
            find_version(workflow, process->version_name, true)->is_current = true;
    }
}

/* An agent serves each version under its own name too. That is no workflow to users, unless it has instances. */
static void drop_versions(GTree *workflows, const AgentProfile *agent)
{
    for (guint i = 0; i < agent->versions->len; i++) {
        const ServedVersion *served = &g_array_index(agent->versions, ServedVersion, i);
        const Workflow *namesake = g_tree_lookup(workflows, served->version);
        if (namesake != NULL && !namesake->is_stored && !text_equal(served->version, served->workflow))
            g_tree_remove(workflows, served->version);
    }
}

static void add_group(GTree *workflows, const GroupCount *group)
{
    g_autoptr(Text) workflow = group_name(group->group, 1);
    g_autoptr(Text) name = group_name(group->group, 2);
    g_autoptr(Text) state_text = group_name(group->group, 3);
    Version *version = find_version(find_workflow(workflows, workflow), name, false);
    for (State state = 0; state < STATES; state++)
        version->counts[state] += text_is(state_text, state_name(state)) ? group->count : 0;
}

/* A called process is no run, so only the groups of models have it. */
static void add_processes(GTree *workflows, const Catalog *catalog, const GroupCount *group)
{
    g_autoptr(Text) id = group_name(group->group, 1);
    g_autoptr(Text) element = group_name(group->group, 2);
    const Definition *process = element == NULL ? catalog_definition(catalog, id) : NULL;
    if (process == NULL)
        return;
    Version *version = find_version(find_workflow(workflows, process->key), process->version_name, false);
    *(group->group->data[0] == GROUP_CALLED[0] ? &version->called : &version->processes) += group->count;
}

static int64_t count_open_runs(const Version *version)
{
    return version->counts[STATE_RUNNING] + version->counts[STATE_STUCK] + version->counts[STATE_PAUSED];
}

static int64_t count_open(const Version *version)
{
    return MAX(count_open_runs(version), version->processes);
}

static void put_called(GString *out, const Version *versions, size_t count)
{
    int64_t open = 0;
    int64_t all = 0;
    for (size_t i = 0; i < count; i++) {
        open += count_open(&versions[i]) - count_open_runs(&versions[i]);
        all += versions[i].called;
    }
    put_object(out, "called");
    put_int(out, "open", open);
    put_int(out, "ended", all - open);
    end_object(out);
}

/* Those of the versions that are in use. */
static void put_tasks(GString *out, const Workflow *workflow)
{
    g_autoptr(GTree) names = g_tree_new_full(compare_names, NULL, NULL, NULL);
    for (guint i = 0; i < workflow->models->len; i++) {
        const Definition *process = workflow->models->pdata[i];
        const Version *version = look_up_version(workflow, process->version_name);
        bool is_used = version != NULL && (version->is_current || count_open(version) > 0);
        const GPtrArray *own = is_used ? process->model->task_names : NULL;
        for (guint j = 0; own != NULL && j < own->len; j++)
            g_tree_insert(names, own->pdata[j], NULL);
    }
    put_array(out, "tasks");
    FOR_EACH_NODE (node, names)
        put_text(out, NULL, g_tree_node_key(node));
    end_array(out);
}

static void put_counts(GString *out, const Version *versions, size_t count)
{
    put_object(out, "counts");
    for (State state = 0; state < STATES; state++) {
        int64_t total = 0;
        for (size_t i = 0; i < count; i++)
            total += versions[i].counts[state];
        put_int(out, state_name(state), total);
    }
    end_object(out);
}

/* A model's versions are numbers. */
static int compare_versions(gconstpointer left, gconstpointer right)
{
    const Text *a = ((const Version *)left)->name;
    const Text *b = ((const Version *)right)->name;
    return text_size(a) != text_size(b) ? COMPARE(text_size(a), text_size(b))
                                        : g_strcmp0(text_string(a), text_string(b));
}

static void put_workflow(Listing *listing, const Workflow *workflow)
{
    if (workflow->is_bpmn)
        g_array_sort(workflow->versions, compare_versions);
    const Version *versions = (const Version *)(void *)workflow->versions->data;
    /* With no agent, nothing says which one is current. What has not been counted may be of any version, and so may
     * what has yet to take one. */
    bool needs_all = (workflow->agents == 0 && !workflow->is_bpmn) || !partitions_are_none(listing->job.gaps);
    for (guint i = 0; i < workflow->versions->len; i++)
        needs_all = needs_all || (text_equal(versions[i].name, workflow->name) && count_open(&versions[i]) > 0);
    GString *out = listing->out;
    put_object(out, NULL);
    put_text(out, "name", workflow->name);
    put_flag(out, "bpmn", workflow->is_bpmn);
    put_counts(out, versions, workflow->versions->len);
    if (workflow->is_bpmn) {
        put_called(out, versions, workflow->versions->len);
        put_tasks(out, workflow);
    }
    put_flag(out, "paused", engine_is_paused(listing->exchange->engine, listing->space, workflow->name));
    put_int(out, "agents", workflow->agents);
    put_array(out, "versions");
    for (guint i = 0; i < workflow->versions->len; i++) {
        const Version *version = &versions[i];
        bool goes_to_any = version->name == NULL || text_equal(version->name, workflow->name);
        put_object(out, NULL);
        put_text(out, "version", version->name);
        put_counts(out, version, 1);
        if (workflow->is_bpmn)
            put_called(out, version, 1);
        put_int(out, "open", count_open(version));
        put_int(out, "agents", goes_to_any ? workflow->agents : version->agents);
        put_flag(out, "current", version->is_current);
        put_flag(out, "safeToDelete",
                 version->name != NULL && !version->is_current && !needs_all && count_open(version) == 0);
        end_object(out);
    }
    end_array(out);
    end_object(out);
    listing->count++;
}

static bool read_workflows(Listing *listing, Store *store, GError **error)
{
    listing->groups =
        query_letters(store, GROUP_WORKFLOW_RUNS GROUP_PAUSED GROUP_TOKENS GROUP_CALLED, listing->space, error);
    return listing->groups != NULL;
}

/* The cursor is the last name. */
static void write_workflows(Listing *listing)
{
    g_autoptr(GTree) workflows = g_tree_new_full(compare_names, NULL, NULL, workflow_free);
    g_autoptr(GArray) agents = engine_agents(listing->exchange->engine, listing->space);
    for (guint i = 0; i < agents->len; i++)
        add_agent(workflows, &g_array_index(agents, AgentProfile, i));
    const Catalog *catalog = engine_catalog(listing->exchange->engine, listing->space);
    add_models(workflows, catalog);
    for (guint i = listing->groups->len; i-- > 0;) {
        const GroupCount *group = &g_array_index(listing->groups, GroupCount, i);
        if (strchr(GROUP_TOKENS GROUP_CALLED, group->group->data[0]) != NULL) {
            add_processes(workflows, catalog, group);
            continue;
        }
        g_autoptr(Text) name = group_name(group->group, 1);
        if (text_is(name, REMOVAL_SWITCH))
            continue;
        find_workflow(workflows, name)->is_stored = true;
        if (group->group->data[0] != GROUP_PAUSED[0])
            add_group(workflows, group);
    }
    for (guint i = 0; i < agents->len; i++)
        drop_versions(workflows, &g_array_index(agents, AgentProfile, i));
    for (GTreeNode *node = g_tree_upper_bound(workflows, listing->cursor); node != NULL;
         node = g_tree_node_next(node)) {
        put_workflow(listing, g_tree_node_value(node));
        if (listing_is_full(listing) && g_tree_node_next(node) != NULL) {
            listing->next = text_ref(g_tree_node_key(node));
            break;
        }
    }
}

void get_workflows(Exchange *exchange)
{
    Listing *listing = listing_new(exchange, read_workflows);
    listing->join = write_workflows;
    listing_run(listing);
}

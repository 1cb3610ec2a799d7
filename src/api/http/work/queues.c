/* The list of queues: how deep and old each is, how fast it goes, and why it waits. */
#include "api/http/work/queues.h"

#include "api/http/routes.h"
#include "api/http/work/activity.h"
#include "base/json_tree.h"
#include "bpmn/catalog/policies.h"
#include "engine/models/catalogs.h"

typedef struct {
    bool has_idle; /* It also has what has run lately. */
    GTree *all;
    GPtrArray *page;
    Activity activity;
} Queues;

static void queues_free(void *data)
{
    Queues *queues = data;
    g_clear_pointer(&queues->page, g_ptr_array_unref);
    g_clear_pointer(&queues->all, g_tree_unref);
    activity_clear(&queues->activity);
    g_free(queues);
}

Listing *queue_listing_new(Exchange *exchange, bool (*write)(Listing *listing, Store *store, GError **error))
{
    Listing *listing = listing_new(exchange, write);
    g_autoptr(Text) task = query_text(exchange, "task", input_name);
    g_autoptr(Text) workflow = query_text(exchange, "workflow", input_name);
    if (task != NULL && workflow != NULL && exchange->error == NULL)
        fail(&exchange->error, PAWL_ERROR_INVALID, "give the parameter \"task\" or \"workflow\", and not both");
    listing->name = text_ref(task != NULL ? task : workflow);
    listing->policy_kind = task != NULL ? POLICY_TASK : POLICY_WORKFLOW;
    listing->catalog = catalog_ref(engine_catalog(exchange->engine, exchange->space));
    return listing;
}

void put_limits(GString *out, const Catalog *catalog, const Policy *policy)
{
    g_autoptr(Text) id = policy == NULL ? NULL : policy_id(policy->kind, policy->name->data);
    json_auto_t *layers = id == NULL ? NULL : catalog_describe_policy(catalog, id->data);
    g_autoptr(Text) limits = id == NULL ? NULL : policy_format(json_object_get(layers, "effective"));
    put_value(out, "limits", limits);
}

const json_t *report_find(const json_t *report, const char *array, const char *type, const Text *name)
{
    size_t index;
    const json_t *item;
    json_array_foreach(json_object_get(report, array), index, item)
    {
        if (g_strcmp0(json_member_string(item, "name"), name->data) == 0 &&
            (type == NULL || g_strcmp0(json_member_string(item, "type"), type) == 0))
            return item;
    }
    return NULL;
}

static void add_if_wanted(const Listing *listing, GTree *all, Text *group)
{
    g_autoptr(Text) name = group_name(group, 1);
    if (listing->name == NULL || (text_equal(name, listing->name) && backlog_kind(group) == listing->policy_kind))
        backlogs_add(all, group);
}

static void add_idle(const Listing *listing, const Queues *queues)
{
    const GPtrArray *policies = policy_list(catalog_policies(listing->catalog));
    for (guint i = 0; policies != NULL && i < policies->len; i++) {
        const Policy *policy = policies->pdata[i];
        if (policy->kind == POLICY_DEPENDENCY)
            continue;
        g_autoptr(Text) group = backlog_group(listing->space, policy->kind, policy->name, NULL, policy->queue);
        add_if_wanted(listing, queues->all, group);
    }
    if (!queues->has_idle)
        return;
    FOR_EACH_KEY (Text, group, queues->activity.starts)
        add_if_wanted(listing, queues->all, group);
    FOR_EACH_KEY (Text, group, queues->activity.running) {
        if (backlog_kind(group) == POLICY_TASK)
            add_if_wanted(listing, queues->all, group);
    }
}

static const Policy *find_policy(const Listing *listing, const Backlog *backlog)
{
    g_autoptr(Text) name = group_name(backlog->group, 1);
    return policy_find(catalog_policies(listing->catalog), backlog_kind(backlog->group), name);
}

static bool read_queues(Listing *listing, Store *store, GError **error)
{
    Queues *queues = listing->own;
    const char *letters = listing->name == NULL ? BACKLOG_LETTERS : backlog_letters(listing->policy_kind);
    if (!listing_offset(listing, &listing->offset, error))
        return false;
    queues->all = query_backlogs(store, letters, listing->space, listing->name, error);
    if (queues->all == NULL ||
        (!listing->is_brief && !query_activity(store, listing->space, listing->now, &queues->activity, error)))
        return false;
    if (!listing->is_brief)
        add_idle(listing, queues);
    queues->page = backlogs_slice(queues->all, listing->offset, listing->limit);
    for (guint i = 0; i < queues->page->len && !listing->is_brief; i++)
        listing->needs_report |= policy_has_gate(find_policy(listing, queues->page->pdata[i]));
    return query_backlog_ages(store, queues->page, error);
}

/* A gate counts exactly, but over all queues of its name. */
static int64_t count_running(const Listing *listing, const Backlog *backlog, const Policy *policy, const json_t *gate)
{
    const Activity *activity = &((const Queues *)listing->own)->activity;
    g_autoptr(Text) name = group_name(backlog->group, 1);
    g_autoptr(Text) version = backlog_version(backlog->group);
    if (backlog_kind(backlog->group) == POLICY_TASK) {
        g_autoptr(Text) usual = backlog_group(listing->space, POLICY_TASK, name, NULL, gate ? policy->queue : NULL);
        bool is_counted = gate != NULL && activity->is_estimate && text_equal(usual, backlog->group);
        return is_counted ? json_member_integer(gate, "running")
                          : llround(activity_of(activity->running, backlog->group));
    }
    if (gate != NULL && version == NULL)
        return json_member_integer(gate, "running");
    g_autoptr(Text) runs = decision_group(listing->space, name, version);
    return MAX((int64_t)activity_of(activity->running, runs) - backlog->held, 0);
}

static void put_details(const Listing *listing, const Backlog *backlog)
{
    const Policy *policy = find_policy(listing, backlog);
    const json_t *gate = !policy_has_gate(policy)
                             ? NULL
                             : report_find(listing->report, "gates", POLICY_KIND_NAMES[policy->kind], policy->name);
    double rate = activity_of(((const Queues *)listing->own)->activity.starts, backlog->group);
    put_int(listing->out, "running", count_running(listing, backlog, policy, gate));
    put_real(listing->out, "startsPerSecond", round(MAX(rate, 0) * 1000) / 1000);
    put_limits(listing->out, listing->catalog, policy);
    put_backlog_reason(listing->out, listing->exchange->engine, backlog, gate);
}

static void write_queues(Listing *listing)
{
    const Queues *queues = listing->own;
    GString *out = listing->out;
    for (guint i = 0; i < queues->page->len; i++) {
        const Backlog *backlog = queues->page->pdata[i];
        /* In a cluster a queue may have run dry since it was counted. */
        bool has_run_dry = backlog->oldest == 0 && backlog->waiting + backlog->held > 0;
        if (has_run_dry && (listing->is_brief || (!queues->has_idle && find_policy(listing, backlog) == NULL)))
            continue;
        g_autoptr(Text) name = group_name(backlog->group, 1);
        g_autoptr(Text) version = backlog_version(backlog->group);
        g_autoptr(Text) queue = backlog_queue(backlog->group);
        put_object(out, NULL);
        put_string(out, "type", backlog_type(backlog->group));
        put_text(out, "name", name);
        put_text(out, "version", version);
        put_string(out, "queue", queue != NULL ? queue->data : DEFAULT_QUEUE);
        put_int(out, "waiting", backlog->waiting);
        put_int(out, "held", backlog->held);
        put_time(out, "oldestAt", backlog->oldest);
        put_flag(out, "served", backlog_is_served(listing->exchange->engine, backlog));
        if (!listing->is_brief)
            put_details(listing, backlog);
        end_object(out);
    }
    bool has_more = tree_size(queues->all) - listing->offset > (int64_t)listing->limit;
    listing->next = has_more ? text_printf("%" PRId64, listing->offset + (int64_t)listing->limit) : NULL;
}

void get_queues(Exchange *exchange)
{
    Listing *listing = queue_listing_new(exchange, read_queues);
    Queues *queues = listing->own = g_new0(Queues, 1);
    listing->free_own = queues_free;
    listing->join = write_queues;
    listing->is_brief = query_flag(exchange, "brief");
    queues->has_idle = query_flag(exchange, "all");
    if (listing->is_brief && queues->has_idle && exchange->error == NULL)
        fail(&exchange->error, PAWL_ERROR_INVALID, "give the parameter \"brief\" or \"all\", and not both");
    listing_run(listing);
}

/* The connected agents. */
#include "api/http/listing.h"
#include "api/http/routes.h"
#include "cluster/cluster.h"
#include "core/hints.h"
#include "engine/work/workers.h"

static bool read_holds(Listing *listing, Store *store, GError **error)
{
    listing->groups = query_letters(store, GROUP_AGENT_HOLDS, listing->space, error);
    return listing->groups != NULL && listing_offset(listing, &listing->offset, error);
}

static int64_t count_running(const Listing *listing, const AgentProfile *agent)
{
    g_autoptr(Text) own = GROUP(GROUP_AGENT_HOLDS, listing->space, agent->id);
    for (guint i = 0; i < listing->groups->len; i++) {
        if (text_equal(g_array_index(listing->groups, GroupCount, i).group, own))
            return g_array_index(listing->groups, GroupCount, i).count;
    }
    return 0;
}

static void put_texts(GString *out, const char *name, const GPtrArray *texts)
{
    put_array(out, name);
    for (guint i = 0; i < texts->len; i++)
        put_text(out, NULL, texts->pdata[i]);
    end_array(out);
}

static void put_served(GString *out, const AgentProfile *agent)
{
    put_object(out, "workflows");
    for (guint i = 0; i < agent->versions->len; i++) {
        const ServedVersion *served = &g_array_index(agent->versions, ServedVersion, i);
        if (i == 0 || !text_equal(served[-1].workflow, served->workflow))
            put_named_array(out, served->workflow);
        put_text(out, NULL, served->version);
        if (i + 1 == agent->versions->len || !text_equal(served[1].workflow, served->workflow))
            end_array(out);
    }
    end_object(out);
    put_texts(out, "tasks", agent->tasks);
    put_texts(out, "queues", agent->queues);
}

static const char *url_of_node(const ClusterStatus *cluster, NodeId id)
{
    for (guint i = 0; i < cluster->nodes->len; i++) {
        if (g_array_index(cluster->nodes, NodeStatus, i).id == id)
            return g_array_index(cluster->nodes, NodeStatus, i).url;
    }
    return NULL;
}

/* Those that the listing's `key` names, if it has one. */
static GArray *find_agents(const Listing *listing)
{
    g_autoptr(GArray) all = engine_agents(listing->exchange->engine, listing->space);
    GArray *agents = g_array_new(FALSE, FALSE, sizeof(AgentProfile));
    FOR_EACH_IN (AgentProfile, agent, all) {
        if (listing->key == NULL || agent_is_named(agent->id, agent->name, listing->key))
            g_array_append_vals(agents, agent, 1);
    }
    return agents;
}

static bool is_idle(const Listing *listing, const AgentProfile *agent, int64_t running)
{
    return running == 0 && agent->is_draining && g_hash_table_contains(listing->quiet_agents, agent->id) &&
           partitions_are_none(listing->job.gaps);
}

static void write_agents(Listing *listing)
{
    g_autoptr(ClusterStatus) cluster = cluster_status(listing->exchange->cluster);
    g_autoptr(GArray) agents = find_agents(listing);
    GString *out = listing->out;
    int64_t next = listing->offset;
    for (; next < agents->len && !listing_is_full(listing); next++, listing->count++) {
        const AgentProfile *agent = &g_array_index(agents, AgentProfile, next);
        put_object(out, NULL);
        put_text(out, "id", agent->id);
        put_text(out, "name", agent->name);
        put_text(out, "build", agent->build);
        put_int(out, "node", (int64_t)agent->node);
        put_string(out, "nodeUrl",
                   caller_sees(listing->exchange->caller, NULL) ? url_of_node(cluster, agent->node) : NULL);
        put_time(out, "connectedAt", agent->connected_at);
        put_flag(out, "draining", agent->is_draining);
        put_flag(out, "drained", agent->is_drained);
        int64_t running = count_running(listing, agent);
        put_flag(out, "idle", is_idle(listing, agent, running));
        put_int(out, "running", running);
        put_int(out, "free", agent->free_slots);
        put_served(out, agent);
        end_object(out);
    }
    listing->next = next < agents->len ? text_printf("%" PRId64, next) : NULL;
}

static void run_listing(void *data)
{
    Listing *listing = data;
    g_autoptr(GArray) agents = find_agents(listing);
    listing->quiet_agents = text_table_new(NULL);
    FOR_EACH_IN (AgentProfile, agent, agents) {
        if (agent->is_draining && !agent->has_offers)
            g_hash_table_add(listing->quiet_agents, text_ref((Text *)agent->id));
    }
    listing_run(listing);
}

void get_agents(Exchange *exchange)
{
    Listing *listing = listing_new(exchange, read_holds);
    listing->join = write_agents;
    listing->key = query_text(exchange, "name", input_name);
    if (exchange->error != NULL)
        listing_run(listing);
    else
        engine_refresh_agents(exchange->engine, listing->space, run_listing, listing);
}

static void answer_drain(Listing *listing, bool is_drained)
{
    GError **error = &listing->job.error;
    g_autoptr(GArray) agents = find_agents(listing);
    if (agents->len == 0)
        fail(error, PAWL_ERROR_NOT_FOUND, "no connected agent has the id, name or machine \"%s\"", listing->key->data);
    FOR_EACH_IN (AgentProfile, agent, agents) {
        if (agent->is_drained != is_drained && *error == NULL)
            fail(error, PAWL_ERROR_BUSY, "the node of agent %s has not confirmed it", agent->id->data);
    }
    if (*error == NULL)
        write_agents(listing);
}

static void write_drained(Listing *listing)
{
    answer_drain(listing, true);
}

static void write_resumed(Listing *listing)
{
    answer_drain(listing, false);
}

static void drain(Exchange *exchange, bool is_drained)
{
    Listing *listing = listing_new(exchange, read_holds);
    listing->join = is_drained ? write_drained : write_resumed;
    listing->limit = PAGE_ITEMS_MAX;
    listing->key = input_name("the agent", exchange->id, strlen(exchange->id), &exchange->error);
    if (exchange->error != NULL)
        listing_run(listing);
    else
        engine_drain_agents(exchange->engine, listing->space, listing->key, is_drained, run_listing, listing);
}

void post_agent_drain(Exchange *exchange)
{
    drain(exchange, true);
}

void post_agent_resume(Exchange *exchange)
{
    drain(exchange, false);
}

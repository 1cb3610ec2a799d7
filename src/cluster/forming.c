/* Any number of nodes may do this at once, and any may die half-way, since each step is one swap that the next node can
 * go on from:
 *   1. An empty store gets a random mark, by which all know it, whatever they call it.
 *   2. One roster lists the marks. For a new cluster it is that of the least mark, and later the anchor's.
 *   3. A store whose mark is listed gets its roster. */
#include "cluster/internal.h"

static void end_draft(void *data, G_GNUC_UNUSED bool is_changed, const GError *error)
{
    Site *site = data;
    g_clear_pointer(&site->draft, roster_free);
    site_note_error(site, &site->trouble, error);
    if (error != NULL)
        site->drafts_at = site->shard.cluster->ticks + 2;
}

/* Takes `draft`, and drops it if the site cannot be edited just now. */
static void propose(Site *site, RosterEdit edit, Roster *draft)
{
    if (site->draft != NULL || site->shard.is_down || site->drafts_at > site->shard.cluster->ticks) {
        roster_free(draft);
        return;
    }
    site->draft = draft;
    keeper_edit(site->keeper, edit, end_draft, site);
}

static bool install(Roster *roster, void *site)
{
    const Roster *draft = ((const Site *)site)->draft;
    if (roster->cluster != 0 || (roster->mark != 0 && roster->mark != draft->mark))
        return false;
    Roster *copy = roster_copy(draft);
    Roster replaced = *roster;
    *roster = *copy;
    *copy = replaced;
    roster_free(copy);
    return true;
}

/* Returns whether it has a mark already. */
static bool mark(Site *site)
{
    if (site->shard.roster->mark != 0)
        return true;
    Roster *draft = roster_new();
    draft->mark = random_id();
    propose(site, install, draft);
    return false;
}

/* Makes a document that lists the shards into the roster of one of them. */
static Roster *specialize(Roster *roster, int64_t mark_of_shard)
{
    const ShardEntry *entry = roster_shard_marked(roster, mark_of_shard);
    roster->mark = entry->mark;
    roster->shard = entry->id;
    FOR_EACH_PARTITION (partition, &entry->first_partitions)
        roster->partitions[partition].state = PARTITION_ACTIVE;
    return roster;
}

static void list(Roster *roster, const Site *site, ShardEntry entry)
{
    entry.mark = site->shard.roster->mark;
    entry.label = text_from(site->shard.label);
    g_array_append_val(roster->shards, entry);
}

static GPtrArray *sites_from(const Cluster *cluster, Origin origin)
{
    GPtrArray *sites = g_ptr_array_new();
    FOR_EACH_SITE (site, cluster->sites) {
        if (site->origin == origin)
            g_ptr_array_add(sites, site);
    }
    return sites;
}

/* Nothing is written until all have answered. Returns whether all have marks. */
static bool mark_all(const GPtrArray *sites)
{
    bool are_marked = true;
    FOR_EACH_SITE (site, sites) {
        if (!site->has_answered)
            return false;
    }
    FOR_EACH_SITE (site, sites)
        are_marked &= mark(site);
    return are_marked;
}

void forming_found(Cluster *cluster)
{
    g_autoptr(GPtrArray) founders = sites_from(cluster, ORIGIN_STORE);
    Site *least = founders->pdata[0];
    /* A file that nobody shares needs its roster in writing only once there is more to say. */
    bool is_implied = !least->shard.is_shared && least->has_answered && least->shard.roster->mark == 0;
    if (is_implied)
        least->shard.roster->mark = random_id();
    if (!mark_all(founders))
        return;
    Roster *draft = roster_new();
    draft->cluster = random_id();
    random_fill(draft->secret, sizeof draft->secret);
    FOR_EACH_SITE (site, founders) {
        roster_add_founder(draft, site->shard.roster->mark, site->shard.label, founders->len);
        least = site->shard.roster->mark < least->shard.roster->mark ? site : least;
    }
    specialize(draft, least->shard.roster->mark);
    if (!is_implied) {
        propose(least, install, draft);
        return;
    }
    keeper_assume(least->keeper, draft);
    roster_free(least->shard.roster);
    least->shard.roster = draft;
    cluster_review(cluster);
}

/* The draft has all known entries, and then the new ones, with no ids. Those with no set make a new one. */
static bool add_entries(Roster *roster, void *site)
{
    const GArray *entries = ((const Site *)site)->draft->shards;
    ShardId last = g_array_index(roster->shards, ShardEntry, roster->shards->len - 1).id;
    ShardId first = 0;
    for (guint i = 0; i < entries->len; i++) {
        ShardEntry entry = g_array_index(entries, ShardEntry, i);
        last = MAX(last, entry.id);
        if (entry.id != 0)
            continue;
        if (roster_shard_marked(roster, entry.mark) != NULL)
            return false;
        entry.id = ++last;
        first = first != 0 ? first : entry.id;
        entry.set = entry.set != 0 ? entry.set : first;
        text_ref(entry.label);
        g_array_append_val(roster->shards, entry);
    }
    return true;
}

void forming_enlist(Site *site)
{
    Cluster *cluster = site->shard.cluster;
    if (site_entry(site) != NULL) {
        propose(site, install, specialize(roster_copy(cluster->known), site->shard.roster->mark));
        return;
    }
    g_autoptr(GPtrArray) newcomers = site->shard.is_mirror ? sites_from(cluster, ORIGIN_MIRROR) : g_ptr_array_new();
    if (!site->shard.is_mirror)
        g_ptr_array_add(newcomers, site);
    FOR_EACH_SITE (newcomer, newcomers) {
        if (newcomer->objection != NULL)
            return;
    }
    Site *anchor = admission_find_anchor(cluster);
    if (anchor == NULL || !mark_all(newcomers))
        return;
    Roster *draft = roster_copy(cluster->known);
    FOR_EACH_SITE (newcomer, newcomers)
        list(draft, newcomer, (ShardEntry){.set = site->shard.is_mirror ? 0 : anchor->shard.set});
    propose(anchor, add_entries, draft);
}

static bool learn_entries(Roster *roster, void *site)
{
    return roster_learn_shards(roster, ((const Site *)site)->draft->shards);
}

void forming_spread_entries(Site *site)
{
    const Roster *known = site->shard.cluster->known;
    if (site->shard.roster->shards->len < known->shards->len)
        propose(site, learn_entries, roster_copy(known));
}

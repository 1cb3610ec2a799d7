/* A node adopts no store until all that it was started with have answered or failed to, and it has no objection. What
 * is wrong with a store that answers later only keeps that store out. */
#include "cluster/internal.h"

#define START_PATIENCE TICKS(10000)

static unsigned count_listed(const Cluster *cluster, const Roster *roster)
{
    unsigned count = 0;
    FOR_EACH_SITE (site, cluster->sites)
        count += roster_shard_marked(roster, site->shard.roster->mark) != NULL;
    return count;
}

/* The store that says which cluster this is: the one that lists most of the others. NULL if all are empty. */
static const Site *find_home(const Cluster *cluster)
{
    const Site *home = NULL;
    FOR_EACH_SITE (site, cluster->sites) {
        if (site->origin == ORIGIN_STORE && site->shard.roster->cluster != 0 &&
            (home == NULL || (cluster->is_admitted ? home->shard.id == 0
                                                   : count_listed(cluster, site->shard.roster) >
                                                         count_listed(cluster, home->shard.roster))))
            home = site;
    }
    return home;
}

static void learn(Cluster *cluster, const Site *home)
{
    Roster *known = cluster->known;
    if (home == NULL)
        return;
    if (known->cluster != home->shard.roster->cluster)
        g_array_set_size(known->shards, 0);
    known->cluster = home->shard.roster->cluster;
    memcpy(known->secret, home->shard.roster->secret, sizeof known->secret);
    FOR_EACH_SITE (site, cluster->sites) {
        if (site->shard.roster->cluster == known->cluster)
            roster_learn_shards(known, site->shard.roster->shards);
    }
}

Site *admission_find_anchor(const Cluster *cluster)
{
    FOR_EACH_SITE (site, cluster->shards) {
        if (!partitions_are_none(site_active(site)))
            return (Site *)cluster_shard(cluster, site->shard.set);
    }
    return NULL;
}

/* The same store under another name, if that is adopted or was given earlier. */
static const Site *find_twin(const Site *site)
{
    bool is_earlier = true;
    FOR_EACH_SITE (other, site->shard.cluster->sites) {
        is_earlier &= other != site;
        if ((is_earlier || other->shard.id != 0) && site->shard.roster->mark != 0 &&
            other->shard.roster->mark == site->shard.roster->mark)
            return other;
    }
    return NULL;
}

/* A listed store that was given in the same way, and whose set this one must be in. */
static const Site *find_fellow(const Site *site, const Site *home)
{
    if (site->origin == ORIGIN_STORE)
        return home;
    if (site->origin == ORIGIN_ADDED)
        return admission_find_anchor(site->shard.cluster);
    FOR_EACH_SITE (other, site->shard.cluster->sites) {
        if (site->shard.is_mirror && other->shard.is_mirror && site_entry(other) != NULL)
            return other;
    }
    return NULL;
}

static bool check_empty(const Site *site, GError **error)
{
    g_autofree ChangeCursors *start = g_new0(ChangeCursors, 1);
    g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(Change));
    return site->store->ops->changes(site->store, start, 1, changes, error) &&
           (changes->len == 0 ||
            fail(error, PAWL_ERROR_INVALID, "%s has data of its own. A new mirror must be empty", site->shard.label));
}

/* A store that has since become the truth for a partition that this one takes for its own. */
static const Site *find_successor(const Site *site)
{
    PartitionSet active = roster_in_state(site->shard.roster, PARTITION_ACTIVE);
    FOR_EACH_SITE (other, site->shard.cluster->sites) {
        if (site_entry(other) == NULL)
            continue;
        FOR_EACH_PARTITION (partition, &active) {
            const PartitionEntry *theirs = &other->shard.roster->partitions[partition];
            /* An active partition's stage is the epoch at which it came to its shard. */
            if (theirs->state == PARTITION_ACTIVE && theirs->stage > site->shard.roster->partitions[partition].stage)
                return other;
        }
    }
    return NULL;
}

static bool vet(const Site *site, const Site *home, GError **error)
{
    const char *label = site->shard.label;
    const Roster *roster = site->shard.roster;
    const Site *twin = find_twin(site);
    const Site *fellow = find_fellow(site, home);
    const ShardEntry *entry = site_entry(site);
    if (site->outage != NULL &&
        (site->outage->code == PAWL_ERROR_INVALID || !site->shard.is_shared || site_is_on_trial(site))) {
        g_autofree char *message = site_explain(site, site->outage);
        return fail(error, site->outage->code, "%s", message);
    }
    if (!site->has_answered)
        return true;
    if (roster_is_being_restored(roster))
        return fail(error, PAWL_ERROR_INVALID,
                    "a restore into %s is under way or was cut off. Run `pawl restore` again", label);
    if (twin != NULL && site->origin != ORIGIN_ADDED)
        return fail(error, PAWL_ERROR_INVALID, "%s and %s are the same store, or one is a copy of the other",
                    twin->shard.label, label);
    if (roster->cluster != 0 && roster->cluster != site->shard.cluster->known->cluster)
        return fail(error, PAWL_ERROR_INVALID, "%s belongs to another cluster than %s", label,
                    (home != NULL ? home : (Site *)site->shard.cluster->sites->pdata[0])->shard.label);
    const Site *successor = entry == NULL ? NULL : find_successor(site);
    if (successor != NULL && site_entry(successor)->set == entry->set)
        return fail(error, PAWL_ERROR_INVALID,
                    "%s is older than a move of its partitions to %s. Restore backups that are all from after that "
                    "move, or all from before it",
                    label, successor->shard.label);
    if (successor != NULL)
        return fail(error, PAWL_ERROR_INVALID, "%s is older than the cut-over to %s. Leave it out, or empty it", label,
                    successor->shard.label);
    if (entry == NULL && site->shard.is_mirror && fellow == NULL)
        return site->shard.is_shared || roster->mark != 0 || check_empty(site, error);
    if (entry == NULL && site->origin != ORIGIN_ADDED && home != NULL)
        return fail(error, PAWL_ERROR_INVALID,
                    "%s is empty, and is not one of the shards that belong with %s. To add a shard, start without "
                    "it and run `pawl cluster add-shard`",
                    label, (fellow != NULL ? fellow : home)->shard.label);
    if (entry != NULL && site->shard.is_mirror && entry->set == site_entry(home)->set)
        return fail(error, PAWL_ERROR_INVALID, "%s is shard %" PRId64 " beside %s, so it is given as --store", label,
                    entry->id, home->shard.label);
    if (entry != NULL && fellow != NULL && entry->set != site_entry(fellow)->set)
        return fail(error, PAWL_ERROR_INVALID, "%s is not a shard beside %s: one is, or was, a mirror", label,
                    fellow->shard.label);
    return true;
}

static bool is_given(const Cluster *cluster, const ShardEntry *entry)
{
    FOR_EACH_SITE (site, cluster->sites) {
        if (site->shard.roster->mark == entry->mark)
            return true;
    }
    return false;
}

static unsigned count_silent(const Cluster *cluster, Origin origin)
{
    unsigned count = 0;
    FOR_EACH_SITE (site, cluster->sites)
        count += site->origin == origin && !site->has_answered;
    return count;
}

/* Returns how many entries of that set are not among the stores that have answered. */
static unsigned name_absent(const Cluster *cluster, int64_t set, GString *names)
{
    unsigned count = 0;
    for (guint i = 0; i < cluster->known->shards->len; i++) {
        const ShardEntry *entry = &g_array_index(cluster->known->shards, ShardEntry, i);
        if (entry->set == set && !is_given(cluster, entry))
            g_string_append_printf(names, "%sshard %" PRId64 " (%s)", count++ > 0 ? ", " : "", entry->id,
                                   entry->label->data);
    }
    return count;
}

/* Each store that does not answer may be one of the shards that are missing. */
static bool check_complete(const Site *site, GError **error)
{
    const ShardEntry *entry = site_entry(site);
    g_autoptr(GString) names = g_string_new(NULL);
    unsigned absent = entry == NULL ? 0 : name_absent(site->shard.cluster, entry->set, names);
    unsigned silent = count_silent(site->shard.cluster, site->origin);
    return absent <= silent ||
           fail(error, PAWL_ERROR_INVALID, "a %s is missing for %s%s", site->shard.is_mirror ? "--mirror" : "--store",
                silent > 0 ? "one or more of " : "", names->str);
}

/* The latest word on a partition among the stores given: where it is active, or else its latest seal. */
static PartitionEntry trace(const Cluster *cluster, unsigned partition)
{
    PartitionEntry latest = {.epoch = -1};
    FOR_EACH_SITE (site, cluster->sites) {
        const PartitionEntry *placement = &site->shard.roster->partitions[partition];
        const ShardEntry *unformed = site->shard.roster->cluster == 0 ? site_entry(site) : NULL;
        if (placement->state == PARTITION_ACTIVE ||
            (unformed != NULL && partitions_have(&unformed->first_partitions, partition)))
            return (PartitionEntry){.state = PARTITION_ACTIVE};
        if (placement->state == PARTITION_SEALED && placement->epoch > latest.epoch)
            latest = *placement;
    }
    return latest;
}

static bool check_partitions(const Cluster *cluster, const Site *home, GError **error)
{
    if (count_silent(cluster, ORIGIN_STORE) + count_silent(cluster, ORIGIN_MIRROR) > 0)
        return true;
    PartitionSet lacking = NO_PARTITIONS;
    const ShardEntry *target = NULL;
    for (unsigned partition = 0; partition < PARTITIONS; partition++) {
        PartitionEntry latest = trace(cluster, partition);
        const ShardEntry *entry = roster_shard(cluster->known, latest.goes_to);
        if (latest.state == PARTITION_ACTIVE || (entry != NULL && is_given(cluster, entry)))
            continue;
        partitions_add(&lacking, partition);
        target = entry != NULL ? entry : target;
    }
    if (partitions_are_none(lacking))
        return true;
    if (target == NULL)
        return fail(error, PAWL_ERROR_INVALID,
                    "%s is a mirror that has not been wholly cut over to. Give it as --mirror, beside its source",
                    home->shard.label);
    g_autoptr(GString) names = g_string_new(NULL);
    name_absent(cluster, target->set, names);
    if (partitions_count(lacking) == PARTITIONS)
        return fail(error, PAWL_ERROR_INVALID, "all that %s held has moved to %s. Give that as --store instead",
                    home->shard.label, names->str);
    g_autofree char *ranges = partitions_text(lacking);
    return fail(error, PAWL_ERROR_INVALID,
                "partitions %s have moved to %s. Give that as --mirror, and finish the cut-over", ranges, names->str);
}

static bool check_whole(const Cluster *cluster, const Site *home, GError **error)
{
    FOR_EACH_SITE (site, cluster->sites) {
        if (!check_complete(site, error))
            return false;
    }
    return home == NULL || check_partitions(cluster, home, error);
}

/* The rosters were read at different times, while other nodes may have been forming the cluster. So an objection counts
 * only once each has been read again, by a check-in that began after it arose. */
static bool is_sure(Cluster *cluster, bool has_objection)
{
    bool are_all_read = true;
    FOR_EACH_SITE (site, cluster->sites) {
        if (!has_objection || site->sure_at == 0)
            site->sure_at = has_objection ? site->reports + 2 : 0;
        if (site->shard.is_shared && !site->shard.is_down && site->reports < site->sure_at) {
            are_all_read = false;
            keeper_nudge(site->keeper);
        }
    }
    return are_all_read;
}

static void give_up_if_late(Cluster *cluster)
{
    if (cluster->has_started || cluster->ticks < START_PATIENCE || cluster_reaches_a_shard(cluster))
        return;
    FOR_EACH_SITE (site, cluster->sites) {
        const GError *cause = site->outage != NULL ? site->outage : site->trouble;
        if (cause == NULL || cluster->refusal != NULL)
            continue;
        g_autofree char *message = site_explain(site, cause);
        fail(&cluster->refusal, PAWL_ERROR_STORAGE, "%s: %s",
             cluster->known->cluster == 0 && site->shard.is_shared &&
                     count_silent(cluster, ORIGIN_STORE) < cluster->sites->len
                 ? "a new cluster needs all of its stores"
                 : "no store can be reached",
             message);
    }
}

static void admit(Cluster *cluster, const Site *home)
{
    FOR_EACH_SITE (site, cluster->sites) {
        if (site->reports == 0)
            return;
    }
    g_autoptr(GError) error = NULL;
    FOR_EACH_SITE (site, cluster->sites) {
        if (!vet(site, home, &error))
            break;
    }
    bool is_well = error == NULL && check_whole(cluster, home, &error);
    if (is_sure(cluster, !is_well) && !is_well)
        cluster->refusal = g_steal_pointer(&error);
    if (is_well && home == NULL)
        forming_found(cluster);
    if (!is_well || home == NULL)
        return;
    cluster->is_admitted = true;
    cluster->admitted_at = cluster->ticks;
    if (cluster->links != NULL)
        links_begin(cluster->links, cluster->known->cluster, cluster->known->secret, cluster->certification);
    FOR_EACH_SITE (site, cluster->sites) {
        g_autoptr(GError) unlogged = g_steal_pointer(&site->outage);
        site_note_error(site, &site->outage, unlogged);
    }
}

/* Returns false for an objection, which is left in the site once it is sure. */
static bool consider(Site *site, const Site *home)
{
    Cluster *cluster = site->shard.cluster;
    g_autoptr(GError) error = NULL;
    if (!vet(site, home, &error)) {
        if (is_sure(cluster, true) && (site->outage == NULL || site_is_on_trial(site)))
            site_note_error(site, &site->objection, error);
        return false;
    }
    g_clear_error(&site->objection);
    if (!site->has_answered || find_twin(site) != NULL)
        return true;
    if (site->shard.roster->cluster != 0)
        site_adopt(site, site_entry(site));
    else
        forming_enlist(site);
    return true;
}

void admission_review(Cluster *cluster)
{
    const Site *home = find_home(cluster);
    learn(cluster, home);
    if (!cluster->is_admitted)
        admit(cluster, home);
    give_up_if_late(cluster);
    if (!cluster->is_admitted)
        return;
    bool is_well = true;
    FOR_EACH_SITE (site, cluster->sites) {
        if (site->shard.id == 0)
            is_well &= consider(site, home);
        else if (!cluster->is_stopping)
            forming_spread_entries(site);
    }
    if (is_well)
        is_sure(cluster, false);
}

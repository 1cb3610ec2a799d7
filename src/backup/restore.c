#include "backup/restore.h"

#include "base/error.h"
#include "cluster/keeper.h"
#include "engine/peers/surveys.h"
#include "store/sqlite/sqlite.h"

#include <unistd.h>

#define SLICE_CHANGES 256

static bool refuse(const HeldStore *target, GError **error)
{
    return fail(error, PAWL_ERROR_INVALID, "%s has data, and a restore needs an empty store", target->label);
}

/* A server that has only been started and stopped leaves a roster, and no record. */
static bool check_empty(HeldStore *target, GError **error)
{
    Store *store = target->store;
    if (store->is_shared && target->roster->cluster == 0)
        return true;
    PartitionSet active = roster_in_state(target->roster, PARTITION_ACTIVE);
    if (target->roster->cluster != 0 &&
        !partitions_equal(partitions_joined(active, roster_in_state(target->roster, PARTITION_ABSENT)), ALL_PARTITIONS))
        return refuse(target, error);
    if (!held_take(target, store->is_shared ? active : ALL_PARTITIONS, error))
        return false;
    ChangeCursors cursors = {{0}};
    for (bool has_more = true; has_more;) {
        g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(Change));
        if (!store->ops->changes(store, &cursors, SLICE_CHANGES, changes, error))
            return false;
        FOR_EACH_IN (Change, change, changes) {
            if (change->revision != 0 && !address_carries_tallies(&change->address))
                return refuse(target, error);
        }
        has_more = changes->len == SLICE_CHANGES;
    }
    return held_leave(target, error);
}

/* What a restore that was cut off has left. */
static bool purge(HeldStore *target, GError **error)
{
    if (!held_take(target, roster_in_state(target->roster, PARTITION_INCOMING), error))
        return false;
    FOR_EACH_PARTITION (partition, &target->partitions) {
        for (bool is_empty = false; !is_empty;) {
            if (!target->store->ops->purge(target->store, partition, &is_empty, error))
                return false;
        }
    }
    return held_leave(target, error);
}

static bool clear_out(const Held *targets, GError **error)
{
    PartitionSet served = NO_PARTITIONS;
    bool was_cut_off = false;
    FOR_EACH_IN (HeldStore, target, targets->stores) {
        served = partitions_joined(served, roster_in_state(target->roster, PARTITION_ACTIVE));
        was_cut_off |= roster_is_being_restored(target->roster);
        if (!roster_is_being_restored(target->roster) && !check_empty(target, error))
            return false;
    }
    if (!was_cut_off && !partitions_are_none(served) && !partitions_equal(served, ALL_PARTITIONS))
        return fail(error, PAWL_ERROR_INVALID, "these are only some of a cluster's shards. Give all, or empty stores");
    FOR_EACH_IN (HeldStore, target, targets->stores) {
        if (roster_is_being_restored(target->roster) && !purge(target, error))
            return false;
    }
    return true;
}

/* Like a new cluster's, but with no partition active. */
static bool form_cluster(const Held *targets, GError **error)
{
    g_autoptr(Roster) common = roster_new();
    common->cluster = random_id();
    random_fill(common->secret, sizeof common->secret);
    FOR_EACH_IN (HeldStore, target, targets->stores)
        roster_add_founder(common, random_id(), target->label, targets->stores->len);
    for (guint i = 0; i < targets->stores->len; i++) {
        HeldStore *target = &g_array_index(targets->stores, HeldStore, i);
        const ShardEntry *entry = &g_array_index(common->shards, ShardEntry, i);
        roster_free(target->roster);
        target->roster = roster_copy(common);
        target->roster->mark = entry->mark;
        target->roster->shard = entry->id;
        FOR_EACH_PARTITION (partition, &entry->first_partitions)
            target->roster->partitions[partition] = (PartitionEntry){PARTITION_INCOMING, .cursor = CURSOR_RESTORING};
        if (!held_take(target, entry->first_partitions, error))
            return false;
    }
    return true;
}

/* All that has been written is on disk by now. */
static bool activate(HeldStore *target, GError **error)
{
    FOR_EACH_PARTITION (partition, &target->partitions) {
        target->roster->partitions[partition].state = PARTITION_ACTIVE;
        target->roster->partitions[partition].cursor = 0;
    }
    return held_leave(target, error);
}

static bool activate_all(const Held *targets, GError **error)
{
    FOR_EACH_IN (HeldStore, target, targets->stores) {
        if (!activate(target, error))
            return false;
    }
    return true;
}

static bool has_active_shard(const Held *targets, int64_t cluster)
{
    FOR_EACH_IN (HeldStore, target, targets->stores) {
        if (target->roster->cluster == cluster && !roster_is_being_restored(target->roster))
            return true;
    }
    return false;
}

/* A restore that has activated one shard has written all. It cannot start over, since that shard may have been served
 * since. So it is finished, and this one fails, whose backup may be another. */
static bool check_none_half_active(const Held *targets, GError **error)
{
    bool has_finished = false;
    FOR_EACH_IN (HeldStore, target, targets->stores) {
        if (!roster_is_being_restored(target->roster) || !has_active_shard(targets, target->roster->cluster))
            continue;
        if (!held_take(target, roster_in_state(target->roster, PARTITION_INCOMING), error) || !activate(target, error))
            return false;
        has_finished = true;
    }
    return !has_finished || fail(error, PAWL_ERROR_INVALID,
                                 "an earlier restore had written all its records, and is now finished. The stores have "
                                 "that restore's backup, and can be served");
}

static bool remove_if_empty(char *const *urls, const char *path, GError **error)
{
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    g_autoptr(Held) target = held_open(urls, true, error);
    if (target == NULL || !clear_out(target, error))
        return false;
    g_clear_pointer(&target, held_free);
    unlink(path);
    return true;
}

bool restore_into(Source *backup, char *const *urls, Copied *copied, GError **error)
{
    if (g_str_has_prefix(urls[0], SQLITE_SCHEME)) {
        const char *path = urls[0] + strlen(SQLITE_SCHEME);
        return (urls[1] == NULL || store_check_kinds(urls[1], urls[0], error)) &&
               (*path != '\0' || fail(error, PAWL_ERROR_INVALID, "a store is given as " SQLITE_SCHEME "PATH")) &&
               remove_if_empty(urls, path, error) && copy_to_file(backup, path, copied, error);
    }
    g_autoptr(Held) targets = held_open(urls, true, error);
    return targets != NULL && check_none_half_active(targets, error) && clear_out(targets, error) &&
           form_cluster(targets, error) && copy_source(backup, targets->stores, copied, error) &&
           activate_all(targets, error);
}

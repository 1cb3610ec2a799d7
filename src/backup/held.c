#include "backup/held.h"

#include "base/error.h"
#include "cluster/keeper.h"
#include "store/sqlite/sqlite.h"

/* A node beats twice a second. */
#define WATCH_ROUNDS 30
#define WATCH_PAUSE (100 * G_TIME_SPAN_MILLISECOND)

static bool check_in(HeldStore *held, GArray *beats, GError **error)
{
    g_autoptr(Text) packed = NULL;
    if (!held->registry->ops->check_in(held->registry, 0, beats, &held->version, &packed, error))
        return false;
    Roster *roster = packed == NULL ? NULL : roster_unpack(packed, error);
    if (roster != NULL) {
        roster_free(held->roster);
        held->roster = roster;
    }
    return packed == NULL || roster != NULL;
}

static bool has_risen(const GArray *before, const GArray *after)
{
    FOR_EACH_IN (Beat, beat, after) {
        bool is_same = false;
        FOR_EACH_IN (Beat, earlier, before)
            is_same |= earlier->tenure == beat->tenure && earlier->count == beat->count;
        if (!is_same)
            return true;
    }
    return false;
}

static bool read_roster(HeldStore *held, GError **error)
{
    g_autoptr(GArray) first = g_array_new(FALSE, FALSE, sizeof(Beat));
    if (!held->registry->ops->prepare(held->registry, error) || !check_in(held, first, error))
        return false;
    for (int round = 0; first->len > 0 && round < WATCH_ROUNDS; round++) {
        g_usleep(WATCH_PAUSE);
        g_autoptr(GArray) beats = g_array_new(FALSE, FALSE, sizeof(Beat));
        if (!check_in(held, beats, error))
            return false;
        if (has_risen(first, beats))
            return fail(error, PAWL_ERROR_INVALID, "%s is in use by a Pawl server", held->label);
    }
    return true;
}

static bool save_roster(HeldStore *held, GError **error)
{
    g_autoptr(Text) packed = roster_pack(held->roster);
    bool is_swapped = false;
    if (!held->registry->ops->swap(held->registry, held->version, packed, &is_swapped, error))
        return false;
    held->version += is_swapped;
    return is_swapped || fail(error, PAWL_ERROR_INVALID, "another process has begun to use %s", held->label);
}

bool held_take(HeldStore *held, PartitionSet partitions, GError **error)
{
    held->store->focus = held->partitions = partitions;
    if (!held->store->is_shared)
        return true;
    Registry *registry = held->registry;
    while (held->roster->members->len > 0) {
        Tenure silent = g_array_index(held->roster->members, Member, 0).tenure;
        if (!registry->ops->evict(registry, silent, error))
            return false;
        roster_remove_member(held->roster, silent);
    }
    held->tenure = random_id();
    g_autoptr(Text) nowhere = text_from("");
    roster_add_member(held->roster, &(Member){held->tenure, random_id(), nowhere, nowhere});
    FOR_EACH_PARTITION (partition, &partitions)
        roster_set_holder(held->roster, partition, held->tenure);
    return registry->ops->admit(registry, held->tenure, error) && save_roster(held, error) &&
           held->store->ops->take(held->store, held->tenure, partitions, error);
}

bool held_leave(HeldStore *held, GError **error)
{
    Tenure tenure = held->tenure;
    if (tenure == 0)
        return true;
    held->tenure = 0;
    bool has_left = held->store->ops->leave(held->store, held->partitions, error);
    roster_remove_member(held->roster, tenure);
    return held->registry->ops->evict(held->registry, tenure, has_left ? error : NULL) && has_left &&
           save_roster(held, error);
}

static bool ask(Source *source, Inquiry *inquiry, GError **error)
{
    int64_t shard = 0;
    FOR_EACH_IN (HeldStore, held, ((Held *)source)->stores) {
        Store *store = held->store;
        Answer answer = {ANSWER_GIVEN, partitions_shared(held->partitions, inquiry->wanted), .shard = ++shard};
        if (partitions_are_none(answer.partitions))
            continue;
        g_autoptr(GString) rows = g_string_new(NULL);
        store->focus = answer.partitions;
        /* Tidying is for the sake of other nodes. */
        if (question_kind(inquiry->question) != QUESTION_TIDY)
            question_answer(inquiry->question, store, rows, error);
        if (*error == NULL && store->is_shared)
            store->ops->commit(store, NULL, 0, error);
        if (*error != NULL)
            return false;
        answer.bytes = text_new(rows->str, rows->len);
        g_array_append_val(inquiry->answers, answer);
    }
    return true;
}

static bool find_faults(Source *source, GPtrArray *faults, GError **error)
{
    const HeldStore *first = &g_array_index(((Held *)source)->stores, HeldStore, 0);
    return first->store->is_shared || sqlite_find_faults(first->url, faults, error);
}

static void held_store_clear(void *data)
{
    HeldStore *held = data;
    held_leave(held, NULL);
    if (held->registry != NULL)
        held->registry->ops->close(held->registry);
    if (held->store != NULL)
        held->store->ops->close(held->store);
    roster_free(held->roster);
    g_free(held->url);
    g_free(held->label);
}

void held_free(Held *held)
{
    g_array_unref(held->stores);
    g_free(held);
}

static bool open_store(HeldStore *held, bool writes, GError **error)
{
    bool only_reads = !writes && g_str_has_prefix(held->url, SQLITE_SCHEME);
    held->store = (only_reads ? sqlite_store_read : store_open)(held->url, error);
    if (held->store == NULL)
        return false;
    held->label = store_label(held->url);
    held->registry = (only_reads ? sqlite_registry_read : registry_open)(held->url, error);
    return held->registry != NULL && read_roster(held, error);
}

Held *held_open(char *const *urls, bool writes, GError **error)
{
    g_autoptr(Held) held = g_new(Held, 1);
    *held = (Held){{ask, find_faults, .is_still = true}, g_array_new(FALSE, FALSE, sizeof(HeldStore))};
    g_array_set_clear_func(held->stores, held_store_clear);
    for (guint i = 0; urls[i] != NULL; i++) {
        g_array_append_vals(held->stores, &(HeldStore){g_strdup(urls[i]), .roster = roster_new()}, 1);
        if ((i > 0 && !store_check_kinds(urls[i], urls[0], error)) ||
            !open_store(&g_array_index(held->stores, HeldStore, i), writes, error))
            return NULL;
    }
    return g_steal_pointer(&held);
}

static PartitionSet find_active(const HeldStore *held)
{
    bool is_implied = !held->store->is_shared && held->roster->cluster == 0;
    return is_implied ? ALL_PARTITIONS : roster_in_state(held->roster, PARTITION_ACTIVE);
}

static bool check_whole(const Held *held, GError **error)
{
    const HeldStore *first = &g_array_index(held->stores, HeldStore, 0);
    PartitionSet lacking = ALL_PARTITIONS;
    FOR_EACH_IN (HeldStore, each, held->stores) {
        if (roster_is_being_restored(each->roster))
            return fail(error, PAWL_ERROR_INVALID, "a restore into %s is under way or was cut off", each->label);
        if (each->store->is_shared && each->roster->cluster == 0)
            return fail(error, PAWL_ERROR_INVALID, "%s is empty: no server has used it", each->label);
        if (each->roster->cluster != first->roster->cluster ||
            !partitions_are_none(partitions_without(find_active(each), lacking)))
            return fail(error, PAWL_ERROR_INVALID, "%s is not another shard beside %s", each->label, first->label);
        lacking = partitions_without(lacking, find_active(each));
    }
    g_autofree char *ranges = partitions_text(lacking);
    return partitions_are_none(lacking) ||
           fail(error, PAWL_ERROR_INVALID, "partitions %s are in another store. Give each shard as --store", ranges);
}

Held *held_open_whole(char *const *urls, bool writes, GError **error)
{
    g_autoptr(Held) held = held_open(urls, writes, error);
    if (held == NULL || !check_whole(held, error))
        return NULL;
    FOR_EACH_IN (HeldStore, each, held->stores) {
        if (!held_take(each, find_active(each), error))
            return NULL;
    }
    return g_steal_pointer(&held);
}

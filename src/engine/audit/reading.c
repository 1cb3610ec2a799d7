#include "engine/audit/reading.h"

#include "base/containers.h"
#include "base/json_tree.h"
#include "core/hints.h"
#include "engine/queries.h"

const char *const AUDIT_TOPICS[AUDIT_SHELVES] = {"audit.acts", "audit.controls", "audit.refusals"};

GArray *query_audit_shelves(Store *store, const Text *space, GError **error)
{
    g_autoptr(GArray) shelves = group_counts_new();
    for (AuditShelf shelf = 0; shelf < AUDIT_SHELVES; shelf++) {
        g_autoptr(Text) topic = text_from(AUDIT_TOPICS[shelf]);
        g_autoptr(GArray) groups = query_groups(store, GROUP_NOTES, (const Text *[]){topic, space}, 2, error);
        if (groups == NULL)
            return NULL;
        groups_append(shelves, groups);
    }
    return g_steal_pointer(&shelves);
}

Text *audit_shelf_space(const Text *group)
{
    return group_name(group, 1);
}

/* An entry that a shard was slow to take is also written to another, at an address that differs only in its partition.
 * So that is left out here, and such twins are equal. */
static int compare_places(const HintKey *a, const HintKey *b)
{
    return a->order != b->order ? COMPARE(a->order, b->order)
                                : memcmp(a->address.bytes + 1, b->address.bytes + 1, sizeof(Address) - 1);
}

static int compare_newest_first(gconstpointer a, gconstpointer b)
{
    return compare_places(&((const Hint *)b)->key, &((const Hint *)a)->key);
}

/* Keeps the one of two twins that has the outcome. */
static bool read_entry(Store *store, const HintKey *key, json_t **entry, GError **error)
{
    if (*entry != NULL && g_strcmp0(json_member_string(*entry, "outcome"), "unknown") != 0)
        return true;
    g_autoptr(Record) note = query_record(store, &key->address, false, error);
    if (note != NULL && note->run.input != NULL) {
        json_decref(*entry);
        *entry = json_loadb(note->run.input->data, note->run.input->size, 0, NULL);
    }
    return note != NULL;
}

/* The next hints, with all or none of those that share an order. `below` moves past them, and is 0 at the end. */
static GArray *read_hints(Store *store, const GArray *shelves, const AuditWalk *walk, int64_t *below, GError **error)
{
    HintScan scan = {NULL, {.order = *below}, {.order = walk->since * AUDIT_ORDERS_PER_MILLISECOND}, walk->batch};
    for (;; scan.limit *= 2) {
        g_autoptr(GArray) hints = query_hints(store, shelves, &scan, error);
        if (hints == NULL)
            return NULL;
        guint whole = hints->len;
        *below = whole < scan.limit ? 0 : g_array_index(hints, Hint, whole - 1).key.order + 1;
        while (whole > 0 && g_array_index(hints, Hint, whole - 1).key.order < *below)
            whole--;
        if (whole > 0 || *below == 0) {
            g_array_sort(g_array_set_size(hints, whole), compare_newest_first);
            return g_steal_pointer(&hints);
        }
    }
}

bool query_audit(Store *store, const GArray *shelves, AuditWalk *walk, GError **error)
{
    json_auto_t *entry = NULL;
    for (int64_t below = walk->after.order + 1; below > walk->since * AUDIT_ORDERS_PER_MILLISECOND;) {
        g_autoptr(GArray) hints = read_hints(store, shelves, walk, &below, error);
        if (hints == NULL)
            return false;
        query_prefetch(store, hints, 0, hints->len);
        FOR_EACH_IN (Hint, hint, hints) {
            int place = compare_places(&hint->key, &walk->after);
            if (place > 0 || (place == 0 && entry == NULL))
                continue;
            json_auto_t *whole = place == 0 ? NULL : g_steal_pointer(&entry);
            if (whole != NULL && !walk->visit(walk, whole))
                return true;
            walk->after = hint->key;
            if (!read_entry(store, &hint->key, &entry, error))
                return false;
        }
    }
    if (entry != NULL)
        walk->visit(walk, entry);
    walk->has_ended = true;
    return true;
}

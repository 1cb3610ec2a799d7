/* Removes a record whose hints cannot be derived from it any more. */
#include "base/error.h"
#include "base/packed_write.h"
#include "engine/damage/damage.h"
#include "engine/damage/inspection.h"
#include "engine/peers/view_internal.h"

#define SCAN_HINTS 4096

bool damage_find_hints(Store *view, const char *letters, GHashTable *addresses, const atomic_bool *is_stopping,
                       GArray *hints, GError **error)
{
    g_autoptr(GArray) groups = letters != NULL ? query_letters(view, letters, NULL, error) : group_counts_new();
    if (groups == NULL || (letters == NULL && !view->ops->count_groups(view, "", groups, error)))
        return false;
    FOR_EACH_IN (GroupCount, group, groups) {
        HintScan scan = {group->group, HINT_KEY_FIRST, HINT_KEY_LAST, SCAN_HINTS};
        for (bool has_more = true; has_more;) {
            g_autoptr(GArray) keys = g_array_new(FALSE, FALSE, sizeof(HintKey));
            if (*is_stopping)
                return fail(error, PAWL_ERROR_BUSY, "the server is stopping");
            if (!view->ops->scan(view, &scan, keys, error))
                return false;
            FOR_EACH_IN (HintKey, key, keys) {
                if (g_hash_table_contains(addresses, &key->address))
                    g_array_append_vals(hints, &(Hint){text_ref(group->group), *key}, 1);
                scan.after = *key;
            }
            has_more = keys->len == SCAN_HINTS;
        }
    }
    return true;
}

static bool check_discardable(const Inspection *inspection, const InstanceId *id, GError **error)
{
    if (inspection->revision == 0 && inspection->damage == NULL)
        return fail(error, PAWL_ERROR_NOT_FOUND, "there is no record %s", id_format(id).text);
    if (inspection->is_newer)
        return fail(error, PAWL_ERROR_INVALID, "a newer Pawl wrote %s. Upgrade this one", id_format(id).text);
    return inspection->damage != NULL ||
           fail(error, PAWL_ERROR_INVALID, "%s is not damaged, so it is left as it is", id_format(id).text);
}

static void take_nothing(G_GNUC_UNUSED void *context, G_GNUC_UNUSED Reading *row)
{
}

bool damage_discard(Store *view, const InstanceId *id, const atomic_bool *is_stopping, GError **error)
{
    g_auto(Inspection) inspection = {0};
    g_autoptr(GHashTable) addresses = address_table_new(NULL);
    g_hash_table_add(addresses, (void *)&id->address);
    g_autoptr(GArray) hints = hint_array_new();
    if (!inspect_record(view, &id->address, &inspection, error) || !check_discardable(&inspection, id, error) ||
        !damage_find_hints(view, NULL, addresses, is_stopping, hints, error))
        return false;
    /* Hints change only with their record, so the compare-and-set also shows that these are still all. */
    Write removal = {id->address, inspection.revision, .replaces = true, .removes = true, .bytes = text_from("")};
    FOR_EACH_IN (Hint, hint, hints)
        write_change_hint(&removal, hint, false);
    Asking asking = {question_new(QUESTION_DISCARD, 1), partitions_of(&id->address), .take_row = take_nothing};
    pack_write(asking.question, &removal);
    write_clear(&removal);
    return view_ask((View *)view, &asking, error);
}

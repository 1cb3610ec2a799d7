/* The part of queries.h that reads groups and their hints. */
#include "core/hints.h"
#include "engine/peers/view.h"
#include "engine/queries.h"

#include <string.h>

Text *group_name(const Text *group, size_t index)
{
    const char *start = group->data;
    for (size_t i = 0; i <= index && start != NULL; i++) {
        start = strchr(start, SEPARATOR[0]);
        start = start == NULL ? NULL : start + 1;
    }
    size_t size = start == NULL ? 0 : strcspn(start, SEPARATOR);
    return size == 0 ? NULL : text_new(start, size);
}

static bool group_matches(const Text *group, const Text *const *wanted, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        g_autoptr(Text) name = wanted[i] == NULL ? NULL : group_name(group, i);
        if (!text_equal(name, wanted[i]))
            return false;
    }
    return true;
}

static void keep_group(GArray *kept, const GroupCount *group)
{
    g_array_append_vals(kept, &(GroupCount){text_ref(group->group), group->count}, 1);
}

GArray *query_prefixes(Store *store, const GPtrArray *prefixes, GError **error)
{
    g_autoptr(GArray) all = group_counts_new();
    if (store_is_view(store))
        return view_counts(store, prefixes, all, error) ? g_steal_pointer(&all) : NULL;
    for (guint i = 0; i < prefixes->len; i++) {
        g_autoptr(GArray) own = group_counts_new();
        if (!store->ops->count_groups(store, ((const Text *)prefixes->pdata[i])->data, own, error))
            return NULL;
        groups_append(all, own);
    }
    return g_steal_pointer(&all);
}

GArray *query_groups(Store *store, const char *letters, const Text *const *wanted, size_t count, GError **error)
{
    size_t known = 0;
    while (known < count && wanted[known] != NULL)
        known++;
    g_autoptr(GPtrArray) prefixes = g_ptr_array_new_with_free_func((GDestroyNotify)text_unref);
    for (; *letters != '\0'; letters++)
        g_ptr_array_add(prefixes, text_join((char[]){*letters, '\0'}, known, wanted));
    g_autoptr(GArray) all = query_prefixes(store, prefixes, error);
    if (all == NULL)
        return NULL;
    GArray *kept = group_counts_new();
    for (guint i = 0; i < all->len; i++) {
        if (group_matches(g_array_index(all, GroupCount, i).group, wanted, count))
            keep_group(kept, &g_array_index(all, GroupCount, i));
    }
    return kept;
}

void groups_append(GArray *groups, const GArray *more)
{
    for (guint i = 0; i < more->len; i++)
        keep_group(groups, &g_array_index(more, GroupCount, i));
}

GArray *groups_slice(const GArray *groups, int64_t first, size_t count)
{
    GArray *slice = group_counts_new();
    for (int64_t i = first; i < groups->len && slice->len < count; i++)
        keep_group(slice, &g_array_index(groups, GroupCount, i));
    return slice;
}

bool group_is_of_open_runs(const Text *group)
{
    g_autoptr(Text) name = group_name(group, 3);
    for (State state = 0; state < STATE_COMPLETED; state++) {
        if (text_is(name, state_name(state)))
            return true;
    }
    return false;
}

GArray *query_open_groups(Store *store, const Text *space, const Text *workflow, GError **error)
{
    g_autoptr(GArray) all = query_groups(store, GROUP_WORKFLOW_RUNS, (const Text *[]){space, workflow}, 2, error);
    GArray *open = all == NULL ? NULL : group_counts_new();
    for (guint i = 0; i < array_size(all); i++) {
        if (group_is_of_open_runs(g_array_index(all, GroupCount, i).group))
            keep_group(open, &g_array_index(all, GroupCount, i));
    }
    return open;
}

GArray *query_letters(Store *store, const char *letters, const Text *space, GError **error)
{
    return query_groups(store, letters, &space, 1, error);
}

int64_t groups_total(const GArray *groups)
{
    int64_t total = 0;
    for (guint i = 0; i < groups->len; i++)
        total += g_array_index(groups, GroupCount, i).count;
    return total;
}

static int compare_hints(gconstpointer a, gconstpointer b, gpointer scan)
{
    return scan_compare(scan, &((const Hint *)a)->key, &((const Hint *)b)->key);
}

bool query_group_hints(Store *store, const HintScan *scan, GArray *hints, GError **error)
{
    g_autoptr(GArray) keys = g_array_new(FALSE, FALSE, sizeof(HintKey));
    bool is_read = store->ops->scan(store, scan, keys, error);
    for (guint i = 0; i < keys->len; i++)
        g_array_append_vals(hints, &(Hint){text_ref((Text *)scan->group), g_array_index(keys, HintKey, i)}, 1);
    return is_read;
}

GArray *query_hints_of_each(Store *store, const GArray *groups, const HintScan *scan, GError **error)
{
    if (store_is_view(store))
        return view_hints(store, groups, scan, true, error);
    g_autoptr(GArray) hints = hint_array_new();
    HintScan own = *scan;
    for (guint i = 0; i < groups->len; i++) {
        own.group = g_array_index(groups, GroupCount, i).group;
        if (!query_group_hints(store, &own, hints, error))
            return NULL;
    }
    return g_steal_pointer(&hints);
}

GArray *query_hints(Store *store, const GArray *groups, const HintScan *scan, GError **error)
{
    if (store_is_view(store))
        return view_hints(store, groups, scan, false, error);
    g_autoptr(GArray) hints = hint_array_new();
    HintScan narrowed = *scan;
    for (guint i = 0; i < groups->len; i++) {
        narrowed.group = g_array_index(groups, GroupCount, i).group;
        if (!query_group_hints(store, &narrowed, hints, error))
            return NULL;
        if (hints->len / 2 < scan->limit && i + 1 < groups->len)
            continue;
        /* Once there are enough, the other groups need only be searched for better ones. */
        g_array_sort_with_data(hints, compare_hints, &narrowed);
        if (hints->len > scan->limit) {
            g_array_set_size(hints, (guint)scan->limit);
            narrowed.until = g_array_index(hints, Hint, hints->len - 1).key;
        }
    }
    return g_steal_pointer(&hints);
}

GArray *query_moving_hints(Store *store, GArray *groups, GroupFinder find, void *context, const HintScan *scan,
                           GError **error)
{
    return store_is_view(store) ? view_moving_hints(store, groups, find, context, scan, error)
                                : query_hints(store, groups, scan, error);
}

void incident_filter_clear(IncidentFilter *filter)
{
    g_clear_pointer(&filter->space, text_unref);
    g_clear_pointer(&filter->workflow, text_unref);
    g_clear_pointer(&filter->kind, text_unref);
    g_clear_pointer(&filter->group, text_unref);
}

Text *incident_group_label(const Text *group)
{
    return text_printf("%016" PRIx64, (uint64_t)digest(group->data, group->size));
}

Text *incident_queue(const Hint *incident)
{
    g_autoptr(Text) space = group_name(incident->group, 0);
    g_autoptr(Text) workflow = group_name(incident->group, 1);
    g_autoptr(Text) kind = group_name(incident->group, 2);
    g_autoptr(Text) version = group_name(incident->group, 3);
    g_autoptr(Text) name = group_name(incident->group, 4);
    if (g_strv_contains(
            (const char *[]){"ProcessError", "UncaughtError", "EndlessLoop", "Deadlock", DAMAGE_INCIDENT, NULL},
            kind->data))
        return NULL;
    if (name == NULL)
        return decision_group(space, workflow, version);
    return text_is(kind, "ChildRefused") ? decision_group(space, name, NULL) : GROUP(GROUP_TASKS, space, name);
}

GArray *query_incident_groups(Store *store, const IncidentFilter *filter, GError **error)
{
    g_autoptr(GArray) groups =
        query_groups(store, GROUP_INCIDENTS, (const Text *[]){filter->space, filter->workflow, filter->kind}, 3, error);
    if (groups == NULL || filter->group == NULL)
        return g_steal_pointer(&groups);
    GArray *kept = group_counts_new();
    for (guint i = 0; i < groups->len; i++) {
        g_autoptr(Text) label = incident_group_label(g_array_index(groups, GroupCount, i).group);
        if (text_equal(label, filter->group))
            keep_group(kept, &g_array_index(groups, GroupCount, i));
    }
    return kept;
}

Text *hint_key_format(const HintKey *key)
{
    return text_printf("%" PRId64 ".%s.%" PRId64, key->order, id_format(&(InstanceId){key->address, 1}).text,
                       key->item);
}

bool hint_key_parse(const char *text, HintKey *key)
{
    g_auto(GStrv) parts = g_strsplit(text, ".", 4);
    InstanceId id;
    if (g_strv_length(parts) != 3 || !id_parse(parts[1], strlen(parts[1]), &id))
        return false;
    key->address = id.address;
    return g_ascii_string_to_signed(parts[0], 10, INT64_MIN + 1, INT64_MAX - 1, &key->order, NULL) &&
           g_ascii_string_to_signed(parts[2], 10, 0, INT64_MAX, &key->item, NULL);
}

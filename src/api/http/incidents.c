/* Incidents by cause, and the instances that have them. */
#include "api/http/listing.h"
#include "api/http/routes.h"
#include "core/hints.h"

static bool find_end(Store *store, const Text *group, bool is_last, HintKey *key, GError **error)
{
    g_autoptr(GArray) keys = g_array_new(FALSE, FALSE, sizeof(HintKey));
    HintScan scan = {group, is_last ? HINT_KEY_LAST : HINT_KEY_FIRST, is_last ? HINT_KEY_FIRST : HINT_KEY_LAST, 1};
    bool is_read = store->ops->scan(store, &scan, keys, error);
    *key = keys->len > 0 ? g_array_index(keys, HintKey, 0) : (HintKey){0};
    return is_read;
}

static void put_places(GString *out, const Text *group)
{
    put_array(out, "places");
    for (size_t at = INCIDENT_TRAIL + 1;; at += 2) {
        g_autoptr(Text) definition = group_name(group, at);
        g_autoptr(Text) element = group_name(group, at + 1);
        if (definition == NULL || element == NULL)
            break;
        put_object(out, NULL);
        put_text(out, "definition", definition);
        put_text(out, "element", element);
        end_object(out);
    }
    end_array(out);
}

static bool put_group(Listing *listing, Store *store, const GroupCount *group, GError **error)
{
    HintKey first;
    HintKey last;
    if (!find_end(store, group->group, false, &first, error) || !find_end(store, group->group, true, &last, error))
        return false;
    const Record *record = listing_record(listing, store, &last.address, error);
    const Step *step = record == NULL ? NULL : record_step(record, last.item);
    if (step == NULL)
        return record != NULL;
    g_autoptr(Text) label = incident_group_label(group->group);
    InstanceId id = record_id(record);
    GString *out = listing->out;
    put_object(out, NULL);
    put_text(out, "group", label);
    put_text(out, "workflow", record_incident_workflow(record, step));
    put_text(out, "version", record->run.version);
    put_incident_details(out, step);
    if (step->element != NULL || step->token != 0)
        put_places(out, group->group);
    put_int(out, "count", group->count);
    put_time(out, "firstAt", first.order);
    put_time(out, "lastAt", last.order);
    put_id(out, "instance", &id);
    end_object(out);
    listing->count++;
    return true;
}

static int compare_largest_first(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const GroupCount *)b)->count, ((const GroupCount *)a)->count);
}

static GArray *find_groups(const Listing *listing, Store *store, GError **error)
{
    return query_incident_groups(
        store, &(IncidentFilter){listing->space, listing->workflow, listing->kind, listing->group}, error);
}

static bool write_incidents(Listing *listing, Store *store, GError **error)
{
    int64_t next;
    if (!listing_offset(listing, &next, error))
        return false;
    g_autoptr(GArray) groups = find_groups(listing, store, error);
    if (groups == NULL)
        return false;
    g_array_sort(groups, compare_largest_first);
    for (; next < groups->len && !listing_is_full(listing); next++) {
        if (!put_group(listing, store, &g_array_index(groups, GroupCount, next), error))
            return false;
    }
    listing->next = next < groups->len ? text_printf("%" PRId64, next) : NULL;
    listing->total = next < groups->len ? groups_total(groups) : 0;
    return true;
}

static bool put_stuck_instance(Listing *listing, Store *store, const Hint *hint, GError **error)
{
    const Record *record = listing_record(listing, store, &hint->key.address, error);
    if (record == NULL)
        return false;
    put_instance_summary(listing->out, record);
    listing->count++;
    return true;
}

static bool write_stuck_instances(Listing *listing, Store *store, GError **error)
{
    g_autoptr(GArray) groups = find_groups(listing, store, error);
    return groups != NULL && listing_put_hints(listing, store, groups, put_stuck_instance, error);
}

static void list(Exchange *exchange, bool (*write)(Listing *listing, Store *store, GError **error))
{
    Listing *listing = listing_new(exchange, write);
    listing->workflow = query_text(exchange, "workflow", input_name);
    listing->kind = query_choice(exchange, "kind", INCIDENT_KINDS);
    listing->group = query_text(exchange, "group", input_name);
    listing_run(listing);
}

void get_incidents(Exchange *exchange)
{
    list(exchange, write_incidents);
}

void get_incident_instances(Exchange *exchange)
{
    list(exchange, write_stuck_instances);
}

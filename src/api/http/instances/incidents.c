/* Incidents by cause, and the instances that have them. */
#include "api/http/listing.h"
#include "api/http/routes.h"
#include "core/hints.h"

static GHashTable *index_by_group(const GArray *hints)
{
    GHashTable *table = text_table_new(NULL);
    for (guint i = 0; i < hints->len; i++) {
        Hint *hint = &g_array_index(hints, Hint, i);
        g_hash_table_insert(table, text_ref(hint->group), &hint->key);
    }
    return table;
}

static const Step *find_stuck_step(const Record *record, const HintKey *key)
{
    const Step *step = record_step(record, key->item);
    return step != NULL && step->phase == PHASE_STUCK ? step : NULL;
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

static bool put_group(Listing *listing, Store *store, const GroupCount *group, const HintKey *first,
                      const HintKey *last, GError **error)
{
    const Record *record = listing_record(listing, store, &last->address, error);
    const Step *step = record == NULL ? NULL : find_stuck_step(record, last);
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
    put_time(out, "firstAt", first->order);
    put_time(out, "lastAt", last->order);
    put_id(out, "instance", &id);
    end_object(out);
    listing->count++;
    return true;
}

static int compare_largest_first(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const GroupCount *)b)->count, ((const GroupCount *)a)->count);
}

static GArray *find_groups(void *data, Store *store, GError **error)
{
    const Listing *listing = data;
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
    g_autoptr(GArray) page = groups_slice(groups, next, listing->limit);
    g_autoptr(GArray) oldest =
        query_hints_of_each(store, page, &(HintScan){NULL, HINT_KEY_FIRST, HINT_KEY_LAST, 1}, error);
    g_autoptr(GArray) newest =
        oldest == NULL ? NULL
                       : query_hints_of_each(store, page, &(HintScan){NULL, HINT_KEY_LAST, HINT_KEY_FIRST, 1}, error);
    if (newest == NULL)
        return false;
    query_prefetch(store, newest, 0, newest->len);
    g_autoptr(GHashTable) firsts = index_by_group(oldest);
    g_autoptr(GHashTable) lasts = index_by_group(newest);
    for (guint i = 0; i < page->len && !listing_is_full(listing); i++, next++) {
        const GroupCount *group = &g_array_index(page, GroupCount, i);
        const HintKey *first = g_hash_table_lookup(firsts, group->group);
        const HintKey *last = g_hash_table_lookup(lasts, group->group);
        if (first != NULL && last != NULL && !put_group(listing, store, group, first, last, error) &&
            !query_pass_over_unreadable(error))
            return false;
    }
    listing->next = next < groups->len ? text_printf("%" PRId64, next) : NULL;
    listing->total = next < groups->len ? groups_total(groups) : 0;
    return true;
}

static bool put_stuck_instance(Listing *listing, Store *store, const Hint *hint, GError **error)
{
    const Record *record = listing_record(listing, store, &hint->key.address, error);
    if (record == NULL || find_stuck_step(record, &hint->key) == NULL)
        return record != NULL;
    put_instance_summary(listing->out, record);
    listing->count++;
    return true;
}

static bool write_stuck_instances(Listing *listing, Store *store, GError **error)
{
    return listing_put_hints(listing, store, find_groups, put_stuck_instance, error);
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

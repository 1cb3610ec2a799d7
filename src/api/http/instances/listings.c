/* The lists of instances, of one instance's history and of namespaces. */
#include "api/http/instances/entry_views.h"
#include "api/http/instances/keyed.h"
#include "api/http/routes.h"
#include "core/hints.h"

static bool add_entry(HistoryWalk *walk, const Entry *entry)
{
    Listing *listing = walk->context;
    if (entry_type_shown(entry, listing->has_tokens) == NULL)
        return true;
    if (listing_is_full(listing))
        return false;
    put_entry(listing->out, entry, walk->cursor);
    listing->count++;
    return true;
}

static bool write_history(Listing *listing, Store *store, GError **error)
{
    HistoryWalk walk = {.visit = add_entry, .context = listing, .is_brief = listing->is_brief};
    if (!listing_offset(listing, &walk.cursor, error) ||
        !query_history(store, listing->space, &listing->id, &walk, error))
        return false;
    listing->resume = text_printf("%" PRId64, walk.cursor);
    listing->next = walk.has_stopped ? text_ref(listing->resume) : NULL;
    return true;
}

void get_history(Exchange *exchange)
{
    Listing *listing = listing_new(exchange, write_history);
    listing->is_brief = query_flag(exchange, "brief");
    listing->has_tokens = query_flag(exchange, "tokens");
    if (exchange->error == NULL)
        input_id(exchange->id, strlen(exchange->id), &listing->id, &exchange->error);
    listing_run(listing);
}

static bool put_listed_run(Listing *listing, Store *store, const Hint *hint, GError **error)
{
    g_autoptr(Record) record =
        query_run(store, listing->space, &(InstanceId){hint->key.address, (uint32_t)hint->key.item}, error);
    if (record == NULL)
        return false;
    if ((listing->state != NULL && !text_is(listing->state, state_name(record_state(record)))) ||
        (listing->version != NULL && !text_equal(listing->version, record->run.version)))
        return true;
    put_instance_summary(listing->out, record);
    listing->count++;
    return true;
}

static GArray *find_runs(void *data, Store *store, GError **error)
{
    const Listing *listing = data;
    return query_groups(store, text_is(listing->kind, "task") ? GROUP_TASK_RUNS : GROUP_WORKFLOW_RUNS,
                        (const Text *[]){listing->space, listing->workflow, listing->version, listing->state}, 4,
                        error);
}

static bool write_instances(Listing *listing, Store *store, GError **error)
{
    if (listing->key == NULL)
        return listing_put_hints(listing, store, find_runs, put_listed_run, error);
    g_autoptr(GArray) groups = find_runs(listing, store, error);
    return groups != NULL && (text_is(listing->kind, "task") || keyed_write(listing, store, groups, error));
}

void get_instances(Exchange *exchange)
{
    if (asks_for_search(exchange)) {
        get_matches(exchange);
        return;
    }
    Listing *listing = listing_new(exchange, write_instances);
    listing->workflow = query_text(exchange, "workflow", input_name);
    listing->version = query_text(exchange, "version", input_name);
    listing->key = query_text(exchange, "key", input_key);
    listing->state = query_choice(exchange, "state", STATE_NAMES);
    listing->kind = query_choice(exchange, "kind", INSTANCE_KINDS);
    listing_run(listing);
}

static int compare_after_letter(gconstpointer a, gconstpointer b)
{
    return strcmp(((const GroupCount *)a)->group->data + 1, ((const GroupCount *)b)->group->data + 1);
}

static bool write_namespaces(Listing *listing, Store *store, GError **error)
{
    g_autoptr(GArray) groups = query_letters(
        store, GROUP_WORKFLOW_RUNS GROUP_TASK_RUNS GROUP_HELD GROUP_UNDELIVERABLE GROUP_CATALOGS GROUP_SCHEDULES, NULL,
        error);
    if (groups == NULL)
        return false;
    g_array_sort(groups, compare_after_letter);
    /* The cursor is the last name. */
    for (guint i = 0; i < groups->len && listing->next == NULL; i++) {
        g_autoptr(Text) name = group_name(g_array_index(groups, GroupCount, i).group, 0);
        if (text_compare(name, listing->cursor) <= 0 || text_is(name, TOKENS_SPACE) ||
            !caller_sees(listing->exchange->caller, name))
            continue;
        if (listing_is_full(listing)) {
            listing->next = text_ref(listing->cursor);
        } else {
            put_object(listing->out, NULL);
            put_text(listing->out, "name", name);
            end_object(listing->out);
            listing->count++;
            text_set(&listing->cursor, name);
        }
    }
    return true;
}

void get_namespaces(Exchange *exchange)
{
    listing_run(listing_new(exchange, write_namespaces));
}

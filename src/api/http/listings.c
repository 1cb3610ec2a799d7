/* The lists of instances, of one instance's history and of namespaces. */
#include "api/http/listing.h"
#include "api/http/routes.h"
#include "core/hints.h"

/* A search by key looks at no more runs than this for one page. */
#define RUNS_PER_PAGE_MAX 2000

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
    put_instance_summary(listing->out, record);
    listing->count++;
    return true;
}

static HintKey place_of(const Record *run)
{
    return (HintKey){run->run.started_at, run->write.address, run->run.ordinal};
}

/* Finds the newest run before `after`. Runs at one address start in order, so halving finds it. */
static bool seek_run(Store *store, const Text *space, const Address *address, const HintKey *after, Record **found,
                     GError **error)
{
    g_autoptr(Record) latest = query_record(store, address, false, error);
    if (latest == NULL)
        return false;
    for (int64_t low = 1, high = latest->run.ordinal, middle = high; low <= high; middle = (low + high + 1) / 2) {
        g_autoptr(Record) run = query_run(store, space, &(InstanceId){*address, (uint32_t)middle}, error);
        if (run == NULL)
            return false;
        HintKey place = place_of(run);
        if (hint_key_compare(&place, after) < 0) {
            record_free(*found);
            *found = g_steal_pointer(&run);
            low = middle + 1;
        } else {
            high = middle - 1;
        }
    }
    return true;
}

static int compare_newest_first(gconstpointer left, gconstpointer right)
{
    HintKey a = place_of(*(Record *const *)left);
    HintKey b = place_of(*(Record *const *)right);
    return hint_key_compare(&b, &a);
}

/* A key leads to one address in each workflow, so it needs no index. Returns each address's newest run. */
static bool seek_runs(const Listing *listing, Store *store, const GArray *groups, GPtrArray *runs, GError **error)
{
    HintKey after = HINT_KEY_LAST;
    if (listing->cursor != NULL && !hint_key_parse(listing->cursor->data, &after))
        return listing_fail_cursor(error);
    g_autoptr(Text) previous = NULL;
    for (guint i = 0; i < groups->len; i++) {
        g_autoptr(Text) workflow = group_name(g_array_index(groups, GroupCount, i).group, 1);
        if (text_equal(workflow, previous))
            continue;
        text_set(&previous, workflow);
        Address address = address_of_key(listing->space, workflow, listing->key);
        g_autoptr(Record) run = NULL;
        if (!seek_run(store, listing->space, &address, &after, &run, error))
            return false;
        if (run != NULL)
            g_ptr_array_add(runs, g_steal_pointer(&run));
    }
    return true;
}

static bool write_keyed(Listing *listing, Store *store, const GArray *groups, GError **error)
{
    g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func((GDestroyNotify)record_free);
    if (!seek_runs(listing, store, groups, runs, error))
        return false;
    for (size_t seen = 1; runs->len > 0; seen++) {
        g_ptr_array_sort(runs, compare_newest_first);
        g_autoptr(Record) run = g_ptr_array_steal_index_fast(runs, 0);
        if ((listing->state == NULL || text_is(listing->state, state_name(record_state(run)))) &&
            (listing->version == NULL || text_equal(listing->version, run->run.version))) {
            put_instance_summary(listing->out, run);
            listing->count++;
        }
        InstanceId earlier = {run->write.address, (uint32_t)run->run.ordinal - 1};
        if (earlier.ordinal > 0) {
            Record *next = query_run(store, listing->space, &earlier, error);
            if (next == NULL)
                return false;
            g_ptr_array_add(runs, next);
        }
        if (runs->len > 0 && (listing_is_full(listing) || seen == RUNS_PER_PAGE_MAX)) {
            HintKey place = place_of(run);
            listing->next = hint_key_format(&place);
            break;
        }
    }
    return true;
}

static bool write_instances(Listing *listing, Store *store, GError **error)
{
    const char *letter = text_is(listing->kind, "task") ? GROUP_TASK_RUNS : GROUP_WORKFLOW_RUNS;
    g_autoptr(GArray) groups = query_groups(
        store, letter, (const Text *[]){listing->space, listing->workflow, listing->version, listing->state}, 4, error);
    if (groups == NULL)
        return false;
    if (listing->key != NULL)
        return text_is(listing->kind, "task") || write_keyed(listing, store, groups, error);
    return listing_put_hints(listing, store, groups, put_listed_run, error);
}

void get_instances(Exchange *exchange)
{
    static const char *const KINDS[] = {"workflow", "task", NULL};
    Listing *listing = listing_new(exchange, write_instances);
    listing->workflow = query_text(exchange, "workflow", input_name);
    listing->version = query_text(exchange, "version", input_name);
    listing->key = query_text(exchange, "key", input_key);
    listing->state = query_choice(exchange, "state", STATE_NAMES);
    listing->kind = query_choice(exchange, "kind", KINDS);
    listing_run(listing);
}

static int compare_after_letter(gconstpointer a, gconstpointer b)
{
    return strcmp(((const GroupCount *)a)->group->data + 1, ((const GroupCount *)b)->group->data + 1);
}

static bool write_namespaces(Listing *listing, Store *store, GError **error)
{
    g_autoptr(GArray) groups = query_letters(
        store, GROUP_WORKFLOW_RUNS GROUP_TASK_RUNS GROUP_HELD GROUP_UNDELIVERABLE GROUP_CATALOGS, NULL, error);
    if (groups == NULL)
        return false;
    g_array_sort(groups, compare_after_letter);
    /* The cursor is the last name. */
    for (guint i = 0; i < groups->len && listing->next == NULL; i++) {
        g_autoptr(Text) name = group_name(g_array_index(groups, GroupCount, i).group, 0);
        if (text_compare(name, listing->cursor) <= 0)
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

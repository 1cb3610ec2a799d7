/* A key leads to one address in each workflow, so those runs need no index. A business key can be anywhere else too:
 * instances share it, a called process has it, or it was set later. GROUP_BUSINESS_KEYS finds those. */
#include "api/http/instances/keyed.h"

#include "core/hints.h"
#include "core/removal.h"

/* A search looks at no more runs than this for one page. */
#define RUNS_PER_PAGE_MAX 2000

typedef struct {
    Listing *listing;
    Store *store;
    const GArray *groups;
    HintKey after;
    GPtrArray *homes; /* Of Record: where the key leads. */
    GPtrArray *runs;  /* Of Record: the newest that is left at each home, and all from elsewhere. */
} KeySearch;

static HintKey place_of(const Record *run)
{
    return (HintKey){run->run.started_at, run->write.address, run->run.ordinal};
}

/* The newest of a record's runs before that ordinal. NULL with no error if none is left. */
static Record *read_run_before(const KeySearch *search, const Record *record, int64_t ordinal, GError **error)
{
    Record *run = NULL;
    int tried = 0;
    while (run == NULL && query_pass_over_unreadable(error) && tried++ < UNREADABLE_RUNS_MAX &&
           (ordinal = record_run_before(record, ordinal)) != 0)
        run = query_run(search->store, record->space, &(InstanceId){record->write.address, (uint32_t)ordinal}, error);
    return run;
}

/* Finds the newest run before `after`. Runs at one address start in order, so halving finds it. */
static bool seek_run(const KeySearch *search, const Record *record, Record **found, GError **error)
{
    for (int64_t low = record_first_ordinal(record), high = record->run.ordinal, middle = high; low <= high;
         middle = (low + high + 1) / 2) {
        g_autoptr(Record) run = read_run_before(search, record, middle + 1, error);
        if (*error != NULL)
            return false;
        HintKey place = run == NULL ? HINT_KEY_FIRST : place_of(run);
        if (hint_key_compare(&place, &search->after) < 0) {
            record_free(*found);
            *found = g_steal_pointer(&run);
            low = middle + 1;
        } else {
            high = middle - 1;
        }
    }
    return true;
}

static int compare_oldest_first(gconstpointer left, gconstpointer right)
{
    HintKey a = place_of(*(Record *const *)left);
    HintKey b = place_of(*(Record *const *)right);
    return hint_key_compare(&a, &b);
}

static const Record *find_home(const KeySearch *search, const Address *address)
{
    for (guint i = 0; i < search->homes->len; i++)
        if (address_equal(&((const Record *)search->homes->pdata[i])->write.address, address))
            return search->homes->pdata[i];
    return NULL;
}

static bool seek_homes(KeySearch *search, GError **error)
{
    const Listing *listing = search->listing;
    g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(Address));
    g_autoptr(Text) previous = NULL;
    for (guint i = 0; i < search->groups->len; i++) {
        g_autoptr(Text) workflow = group_name(g_array_index(search->groups, GroupCount, i).group, 1);
        if (text_equal(workflow, previous))
            continue;
        text_set(&previous, workflow);
        Address address = address_of_key(listing->space, workflow, listing->key);
        if (!partitions_have(&listing->job.gaps, address_partition(&address)))
            g_array_append_val(addresses, address);
    }
    query_pin(search->store, addresses);
    for (guint i = 0; i < addresses->len; i++) {
        g_autoptr(Record) home = query_record(search->store, &g_array_index(addresses, Address, i), false, error);
        g_autoptr(Record) run = NULL;
        if (home == NULL ? !query_pass_over_unreadable(error) : !seek_run(search, home, &run, error))
            return false;
        if (run != NULL) {
            g_ptr_array_add(search->homes, g_steal_pointer(&home));
            g_ptr_array_add(search->runs, g_steal_pointer(&run));
        }
    }
    return true;
}

/* The processes that have the key, in the order of their ids, in one run or with NULL in all. */
static GArray *find_processes(const KeySearch *search, const HintKey *run, size_t limit, GError **error)
{
    g_autoptr(Text) group = GROUP(GROUP_BUSINESS_KEYS, search->listing->space);
    HintScan scan = {.group = group, .until.item = INT64_MAX, .limit = limit};
    memset(&scan.until.address, UINT8_MAX, sizeof(Address));
    if (run != NULL) {
        scan.after = (HintKey){.address = run->address, .item = process_item(run->item, 0)};
        scan.until = (HintKey){.address = run->address, .item = process_item(run->item + 1, 0)};
    }
    scan.after.order = scan.until.order = key_route(search->listing->key);
    g_autoptr(GArray) hints = hint_array_new();
    return query_group_hints(search->store, &scan, hints, error) ? g_steal_pointer(&hints) : NULL;
}

static bool add_strays(KeySearch *search, const GArray *processes, GError **error)
{
    InstanceId previous = {0};
    query_prefetch(search->store, processes, 0, processes->len);
    for (guint i = 0; i < processes->len; i++) {
        const HintKey *key = &g_array_index(processes, Hint, i).key;
        InstanceId id = {key->address, process_item_ordinal(key->item)};
        if (find_home(search, &id.address) != NULL ||
            (id.ordinal == previous.ordinal && address_equal(&id.address, &previous.address)))
            continue;
        previous = id;
        g_autoptr(Record) run = query_run(search->store, search->listing->space, &id, error);
        if (!query_pass_over_unreadable(error))
            return false;
        HintKey place = run == NULL ? HINT_KEY_LAST : place_of(run);
        if (hint_key_compare(&place, &search->after) < 0)
            g_ptr_array_add(search->runs, g_steal_pointer(&run));
    }
    return true;
}

static void put_if_wanted(Listing *listing, const Record *run)
{
    if ((listing->workflow == NULL || text_equal(listing->workflow, record_workflow(run))) &&
        (listing->state == NULL || text_is(listing->state, state_name(record_state(run)))) &&
        (listing->version == NULL || text_equal(listing->version, run->run.version))) {
        put_instance_summary(listing->out, run);
        listing->count++;
    }
}

static bool write_runs(KeySearch *search, GError **error)
{
    Listing *listing = search->listing;
    GPtrArray *runs = search->runs;
    g_ptr_array_sort(runs, compare_oldest_first);
    for (size_t seen = 1; runs->len > 0; seen++) {
        g_autoptr(Record) run = g_ptr_array_steal_index(runs, runs->len - 1);
        put_if_wanted(listing, run);
        const Record *home = find_home(search, &run->write.address);
        Record *next = home == NULL ? NULL : read_run_before(search, home, run->run.ordinal, error);
        if (*error != NULL)
            return false;
        if (next != NULL) {
            guint at = runs->len;
            while (at > 0 && compare_oldest_first(&runs->pdata[at - 1], &next) > 0)
                at--;
            g_ptr_array_insert(runs, (int)at, next);
        }
        if (runs->len > 0 && (listing_is_full(listing) || seen == RUNS_PER_PAGE_MAX)) {
            HintKey place = place_of(run);
            listing->next = hint_key_format(&place);
            break;
        }
    }
    return true;
}

/* Too many have the key to read and sort them all, so it goes down the list of all runs and picks them out. */
static bool write_crowd(KeySearch *search, GError **error)
{
    Listing *listing = search->listing;
    HintScan scan = {.after = search->after, .until = HINT_KEY_FIRST, .limit = RUNS_PER_PAGE_MAX};
    g_autoptr(GArray) hints = query_hints(search->store, search->groups, &scan, error);
    guint seen = 0;
    while (seen < array_size(hints) && !listing_is_full(listing)) {
        const HintKey *key = &g_array_index(hints, Hint, seen++).key;
        g_autoptr(GArray) processes = find_processes(search, key, 1, error);
        if (processes == NULL)
            return false;
        if (processes->len == 0 && find_home(search, &key->address) == NULL)
            continue;
        g_autoptr(Record) run =
            query_run(search->store, listing->space, &(InstanceId){key->address, (uint32_t)key->item}, error);
        if (!query_pass_over_unreadable(error))
            return false;
        if (run != NULL)
            put_if_wanted(listing, run);
    }
    if (seen < array_size(hints) || seen == RUNS_PER_PAGE_MAX)
        listing->next = hint_key_format(&g_array_index(hints, Hint, seen - 1).key);
    return hints != NULL;
}

bool keyed_write(Listing *listing, Store *store, const GArray *groups, GError **error)
{
    g_autoptr(GPtrArray) homes = g_ptr_array_new_with_free_func((GDestroyNotify)record_free);
    g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func((GDestroyNotify)record_free);
    KeySearch search = {listing, store, groups, HINT_KEY_LAST, homes, runs};
    if (listing->cursor != NULL && !hint_key_parse(listing->cursor->data, &search.after))
        return listing_fail_cursor(error);
    if (!seek_homes(&search, error))
        return false;
    g_autoptr(GArray) processes = find_processes(&search, NULL, RUNS_PER_PAGE_MAX + 1, error);
    if (processes == NULL)
        return false;
    if (processes->len > RUNS_PER_PAGE_MAX)
        return write_crowd(&search, error);
    return add_strays(&search, processes, error) && write_runs(&search, error);
}

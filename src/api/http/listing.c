#include "api/http/listing.h"

#include "engine/gates/gates.h"

#define HISTORY_LIMIT_MAX 10000

static void listing_free(Listing *listing)
{
    Text *texts[] = {listing->next,  listing->space, listing->cursor, listing->workflow, listing->version,
                     listing->state, listing->key,   listing->kind,   listing->resume,   listing->group,
                     listing->range, listing->by,    listing->name};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        text_unref(texts[i]);
    if (listing->out != NULL)
        g_string_free(listing->out, TRUE);
    record_free(listing->record);
    g_clear_pointer(&listing->groups, g_array_unref);
    g_clear_pointer(&listing->hints, g_array_unref);
    g_clear_pointer(&listing->quiet_agents, g_hash_table_unref);
    g_clear_pointer(&listing->blanks, g_array_unref);
    g_clear_pointer(&listing->catalog, catalog_unref);
    if (listing->own != NULL)
        listing->free_own(listing->own);
    g_clear_error(&listing->job.error);
    g_free(listing);
}

static void write_page(Job *job, Store *store)
{
    Listing *listing = (Listing *)job;
    if (!listing->is_single)
        begin_list(listing->out);
    listing->write(listing, store, &job->error);
}

static void send_page(void *data, const json_t *report)
{
    Listing *listing = data;
    Job *job = &listing->job;
    listing->exchange->missing = job->gaps;
    listing->report = report;
    if (job->error == NULL && listing->blanks != NULL)
        fill_blanks(listing->blanks, listing->out, listing->exchange->engine, report);
    if (job->error == NULL && listing->join != NULL)
        listing->join(listing);
    if (!listing->is_single) {
        end_items(listing->out, listing->next);
        maybe_text(listing->out, "resume", listing->resume);
        maybe_int(listing->out, "total", listing->total);
        end_object(listing->out);
    }
    if (job->error != NULL || !http_reserve(listing->exchange, listing->out->len, &job->error))
        respond_error(listing->exchange, job->error, NULL);
    else
        respond_json(listing->exchange, MHD_HTTP_OK, g_steal_pointer(&listing->out));
    listing_free(listing);
}

static void finish_page(Job *job)
{
    Listing *listing = (Listing *)job;
    g_autoptr(GPtrArray) lines = listing->blanks == NULL ? NULL : blanks_lines(listing->blanks);
    if (job->error == NULL && (listing->needs_report || lines != NULL))
        gates_report(listing->exchange->engine, listing->space, lines, send_page, listing);
    else
        send_page(listing, NULL);
}

Listing *listing_new(Exchange *exchange, bool (*write)(Listing *listing, Store *store, GError **error))
{
    int64_t most = g_str_has_suffix(exchange->path, "/history") ? HISTORY_LIMIT_MAX : PAGE_ITEMS_MAX;
    int64_t limit = query_integer(exchange, "limit", 1, most, PAGE_ITEMS_DEFAULT);
    Listing *listing = g_new(Listing, 1);
    *listing = (Listing){
        .job = {.run = write_page, .done = finish_page, .takes_gaps = true},
        .exchange = exchange,
        .write = write,
        .out = g_string_new(NULL),
        .space = text_ref(exchange->space),
        .now = engine_now(exchange->engine),
        .limit = (size_t)limit,
        .cursor = query_text(exchange, "cursor", input_key),
    };
    return listing;
}

void listing_run(Listing *listing)
{
    if (listing->exchange->error != NULL)
        listing_free(listing);
    else
        engine_run(listing->exchange->engine, &listing->job);
}

const Record *listing_record(Listing *listing, Store *store, const Address *address, GError **error)
{
    if (listing->record == NULL || !address_equal(&listing->record->write.address, address)) {
        record_free(listing->record);
        listing->record = query_record(store, address, false, error);
    }
    return listing->record;
}

bool listing_is_full(const Listing *listing)
{
    return listing->count >= listing->limit || listing->out->len >= PAGE_BYTES;
}

bool listing_fail_cursor(GError **error)
{
    return fail(error, PAWL_ERROR_INVALID, "the parameter \"cursor\" is not the \"next\" of a page of this list");
}

bool listing_offset(const Listing *listing, int64_t *offset, GError **error)
{
    *offset = 0;
    return listing->cursor == NULL || g_ascii_string_to_signed(listing->cursor->data, 10, 0, INT64_MAX, offset, NULL) ||
           listing_fail_cursor(error);
}

bool listing_put_hints(Listing *listing, Store *store, GroupFinder find,
                       bool (*put)(Listing *listing, Store *store, const Hint *hint, GError **error), GError **error)
{
    HintScan scan = {.after = HINT_KEY_LAST, .until = HINT_KEY_FIRST, .limit = listing->limit + 1};
    if (listing->cursor != NULL && !hint_key_parse(listing->cursor->data, &scan.after))
        return listing_fail_cursor(error);
    g_autoptr(GArray) groups = find(listing, store, error);
    g_autoptr(GArray) hints = groups == NULL ? NULL : query_moving_hints(store, groups, find, listing, &scan, error);
    query_prefetch(store, hints, 0, listing->limit);
    for (guint i = 0; i < array_size(hints); i++) {
        if (i == listing->limit || listing_is_full(listing)) {
            listing->next = hint_key_format(&g_array_index(hints, Hint, i - 1).key);
            break;
        }
        if (!put(listing, store, &g_array_index(hints, Hint, i), error) && !query_pass_over_unreadable(error))
            return false;
    }
    return hints != NULL;
}

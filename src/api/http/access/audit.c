/* GET /v1/audit. */
#include "api/http/listing.h"
#include "api/http/routes.h"
#include "base/json_tree.h"
#include "base/times.h"
#include "engine/audit/reading.h"
#include "engine/queries.h"

/* A page of a filtered list ends after this many, even if it is empty, so that it holds up no commit for long. */
#define ENTRIES_READ_MAX 2000
#define FILTERED_BATCH 256

typedef struct {
    Caller *caller;
    bool is_of_all;
    Text *action;
    Text *token;
    Text *target;
    Text *outcome;
    int64_t since;
    int64_t until;
    size_t entries_read;
} AuditFilter;

static void filter_free(void *data)
{
    AuditFilter *filter = data;
    caller_unref(filter->caller);
    text_unref(filter->action);
    text_unref(filter->token);
    text_unref(filter->target);
    text_unref(filter->outcome);
    g_free(filter);
}

static bool member_fits(const json_t *entry, const char *name, const Text *wanted)
{
    return wanted == NULL || g_strcmp0(json_member_string(entry, name), wanted->data) == 0;
}

/* "instance" also stands for "instance.kill". */
static bool action_fits(const char *action, const Text *wanted)
{
    return wanted == NULL || (action != NULL && g_str_has_prefix(action, wanted->data) &&
                              (action[wanted->size] == '\0' || action[wanted->size] == '.'));
}

static bool put_if_fitting(AuditWalk *walk, json_t *entry)
{
    Listing *listing = walk->context;
    AuditFilter *filter = listing->own;
    if (action_fits(json_member_string(entry, "action"), filter->action) &&
        (member_fits(entry, "tokenId", filter->token) || member_fits(entry, "tokenName", filter->token)) &&
        member_fits(entry, "target", filter->target) && member_fits(entry, "outcome", filter->outcome)) {
        g_autoptr(Text) text = json_to_text(entry);
        put_value(listing->out, NULL, text);
        listing->count++;
    }
    return !listing_is_full(listing) && ++filter->entries_read < ENTRIES_READ_MAX;
}

static GArray *find_shelves(const Listing *listing, Store *store, GError **error)
{
    const AuditFilter *filter = listing->own;
    bool sees_all = caller_sees(filter->caller, NULL);
    GArray *shelves = query_audit_shelves(store, filter->is_of_all || sees_all ? NULL : listing->space, error);
    for (guint i = array_size(shelves); i-- > 0;) {
        g_autoptr(Text) space = audit_shelf_space(g_array_index(shelves, GroupCount, i).group);
        bool is_wanted = filter->is_of_all || text_equal(space, listing->space) || text_is(space, AUDIT_OF_CLUSTER);
        if (!is_wanted || !caller_sees(filter->caller, space))
            g_array_remove_index_fast(shelves, i);
    }
    return shelves;
}

static bool write_entries(Listing *listing, Store *store, GError **error)
{
    const AuditFilter *filter = listing->own;
    bool is_filtered =
        filter->action != NULL || filter->token != NULL || filter->target != NULL || filter->outcome != NULL;
    AuditWalk walk = {.visit = put_if_fitting,
                      .context = listing,
                      .after = {.order = filter->until * AUDIT_ORDERS_PER_MILLISECOND},
                      .since = filter->since,
                      .batch = is_filtered ? FILTERED_BATCH : listing->limit + 1};
    if (listing->cursor != NULL && !hint_key_parse(listing->cursor->data, &walk.after))
        return listing_fail_cursor(error);
    g_autoptr(GArray) shelves = find_shelves(listing, store, error);
    if (shelves == NULL || !query_audit(store, shelves, &walk, error))
        return false;
    listing->next = walk.has_ended ? NULL : hint_key_format(&walk.after);
    return true;
}

static int64_t query_time(Exchange *exchange, const char *name, int64_t otherwise)
{
    g_autoptr(Text) text = query_text(exchange, name, input_name);
    int64_t time = otherwise;
    if (text != NULL && !time_parse(text->data, &time))
        fail(&exchange->error, PAWL_ERROR_INVALID, "the parameter \"%s\" must be a time such as 2030-01-31T08:00:00Z",
             name);
    return time;
}

void get_audit(Exchange *exchange)
{
    Listing *listing = listing_new(exchange, write_entries);
    AuditFilter *filter = listing->own = g_new0(AuditFilter, 1);
    listing->free_own = filter_free;
    filter->caller = caller_ref(exchange->caller);
    filter->is_of_all = query_flag(exchange, "all");
    filter->action = query_text(exchange, "action", input_name);
    filter->token = query_text(exchange, "token", input_name);
    filter->target = query_text(exchange, "target", input_key);
    filter->outcome = query_text(exchange, "outcome", input_name);
    int64_t horizon = audit_horizon(exchange->engine);
    int64_t since = query_time(exchange, "since", horizon);
    filter->since = MAX(since, horizon);
    filter->until = query_time(exchange, "until", TIME_MAX);
    listing_run(listing);
}

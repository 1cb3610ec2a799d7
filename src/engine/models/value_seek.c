#include "engine/models/value_seek.h"

#include "engine/models/value_index.h"
#include "engine/peers/view_internal.h"

#define WANTS_MAX 4
/* So few records are read sooner than an index is built. */
#define FEW_RECORDS 256
/* It takes leads if they are no more than a few times what the scan has passed. */
#define LEADS_FOR_PASSED 4
#define LEADS_MAX 100000

typedef struct {
    Text *name;
    uint32_t digest;
    int64_t due; /* It is looked up again once the scan has passed that many. */
} Want;

static void want_clear(void *want)
{
    text_unref(((Want *)want)->name);
}

void value_seek_clear(ValueSeek *seek)
{
    g_clear_pointer(&seek->wants, g_array_unref);
    g_clear_pointer(&seek->leads, g_array_unref);
}

void value_seek_want(ValueSeek *seek, Text *name, const Value *value)
{
    uint32_t digest = value_index_digest(value);
    if (digest == 0 || name->size == 0 || array_size(seek->wants) == WANTS_MAX)
        return;
    if (seek->wants == NULL) {
        seek->wants = g_array_new(FALSE, FALSE, sizeof(Want));
        g_array_set_clear_func(seek->wants, want_clear);
    }
    g_array_append_vals(seek->wants, &(Want){text_ref(name), digest, 0}, 1);
}

bool answer_values(Reading *fields, Store *store, GString *rows, GError **error)
{
    g_autoptr(Text) name = take_text(fields);
    ValueLookup lookup = {name, .digest = (uint32_t)take_int(fields)};
    lookup.most = (size_t)take_int(fields);
    lookup.builds = take_int(fields) != 0;
    *fields->is_bad |= text_size(name) == 0 || lookup.most > LEADS_MAX;
    if (*fields->is_bad)
        return false;
    g_autoptr(GArray) leads = g_array_new(FALSE, FALSE, sizeof(Address));
    pack_array(rows, 2);
    LookupOutcome outcome = value_index_find(store, &lookup, leads, error);
    if (outcome != LOOKUP_FOUND)
        g_array_set_size(leads, 0);
    pack_int(rows, outcome);
    pack_array(rows, leads->len);
    FOR_EACH_IN (Address, address, leads)
        pack_bytes(rows, address, sizeof *address);
    return *error == NULL;
}

typedef struct {
    GArray *leads;
    PartitionSet unanswered;
    int64_t outcome;
} Canvass;

static bool take_answer(void *context, const Answer *answer)
{
    Canvass *canvass = context;
    canvass->unanswered = partitions_without(canvass->unanswered, answer->partitions);
    return true;
}

static void take_row(void *context, Reading *row)
{
    Canvass *canvass = context;
    int64_t outcome = take_int(row);
    canvass->outcome = MAX(canvass->outcome, outcome);
    for (Reading leads = take_array(row); leads.left > 0;) {
        Address address;
        take_fixed(&leads, &address, sizeof address);
        g_array_append_val(canvass->leads, address);
    }
}

/* What a holder's silence means is left to the scan. */
static LookupOutcome ask_holders(Store *view, const ValueLookup *lookup, GArray *leads, GError **error)
{
    Canvass canvass = {leads, view->focus, LOOKUP_FOUND};
    Asking asking = {question_new(QUESTION_VALUES, 4), view->focus, LOSS_IS_IGNORED, take_answer, take_row, &canvass};
    pack_text(asking.question, lookup->name);
    pack_int(asking.question, lookup->digest);
    pack_int(asking.question, (int64_t)lookup->most);
    pack_int(asking.question, lookup->builds);
    bool is_whole = view_ask((View *)view, &asking, error) && partitions_are_none(canvass.unanswered);
    return is_whole ? (LookupOutcome)MIN(canvass.outcome, LOOKUP_FAILED) : LOOKUP_FAILED;
}

static int compare_addresses(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(Address));
}

static GArray *each_once(GArray *addresses)
{
    g_array_sort(addresses, compare_addresses);
    GArray *kept = g_array_sized_new(FALSE, FALSE, sizeof(Address), addresses->len);
    FOR_EACH_IN (Address, address, addresses) {
        if (kept->len == 0 || !address_equal(address, address - 1))
            g_array_append_vals(kept, address, 1);
    }
    return kept;
}

bool value_seek_go_on(ValueSeek *seek, Store *store, int64_t passed, GError **error)
{
    size_t most = (size_t)CLAMP(LEADS_FOR_PASSED * passed, FEW_RECORDS, LEADS_MAX);
    for (guint i = 0; i < array_size(seek->wants) && seek->leads == NULL && *error == NULL; i++) {
        Want *want = &g_array_index(seek->wants, Want, i);
        if (passed < want->due)
            continue;
        ValueLookup lookup = {want->name, want->digest, most, passed >= FEW_RECORDS};
        g_autoptr(GArray) leads = g_array_new(FALSE, FALSE, sizeof(Address));
        LookupOutcome outcome = (store_is_view(store) ? ask_holders : value_index_find)(store, &lookup, leads, error);
        if (outcome == LOOKUP_FOUND)
            seek->leads = each_once(leads);
        else if (outcome == LOOKUP_FAILED)
            g_array_set_size(seek->wants, 0);
        else if (outcome == LOOKUP_TOO_MANY && most == LEADS_MAX)
            want->due = INT64_MAX;
        else
            want->due = MAX(outcome == LOOKUP_TOO_MANY ? 2 * passed : passed, FEW_RECORDS);
    }
    return *error == NULL;
}

void value_seek_pin(const ValueSeek *seek, Store *store, guint first, guint count)
{
    if (first >= seek->leads->len)
        return;
    g_autoptr(GArray) some = g_array_new(FALSE, FALSE, sizeof(Address));
    query_pin(store, g_array_append_vals(some, &g_array_index(seek->leads, Address, first),
                                         MIN(count, seek->leads->len - first)));
}

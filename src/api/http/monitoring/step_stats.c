/* How often each step of a workflow has run and how long it took, from the store's tallies. */
#include "api/http/monitoring/stats.h"
#include "api/http/routes.h"
#include "core/hints.h"
#include "core/step_tallies.h"
#include "core/tallies.h"

/* In the order of RANGE_NAMES. */
static const struct {
    int64_t width;
    int64_t spans;
} RANGES[] = {{180 * SECOND, 5}, {180 * SECOND, 20}, {HOUR, 24}, {12 * HOUR, 14}, {12 * HOUR, 60}};

typedef struct {
    Text *key; /* The step's kind and name, joined like a group. */
    int64_t count;
    double total;
    int64_t classes[DURATION_CLASSES];
} StepSums;

static void sums_free(void *sums)
{
    text_unref(((StepSums *)sums)->key);
    g_free(sums);
}

static int compare_totals(gconstpointer left, gconstpointer right)
{
    const StepSums *a = *(StepSums *const *)left;
    const StepSums *b = *(StepSums *const *)right;
    return a->total != b->total ? COMPARE(b->total, a->total) : text_compare(a->key, b->key);
}

static Text *step_key(const Text *group)
{
    g_autoptr(Text) kind = group_name(group, 3);
    g_autoptr(Text) name = group_name(group, 4);
    return GROUP("", kind, name);
}

/* Returns StepSums, with the most time first. */
static GPtrArray *sum_by_step(const GArray *tallies)
{
    GPtrArray *steps = g_ptr_array_new_with_free_func(sums_free);
    g_autoptr(GHashTable) by_key = text_table_new(NULL);
    for (guint i = 0; i < tallies->len; i++) {
        const Tally *tally = &g_array_index(tallies, Tally, i);
        if (tally->item < 0 || tally->item >= DURATION_CLASSES)
            continue;
        g_autoptr(Text) key = step_key(tally->group);
        StepSums *sums = g_hash_table_lookup(by_key, key);
        if (sums == NULL) {
            sums = g_new0(StepSums, 1);
            sums->key = text_ref(key);
            g_hash_table_insert(by_key, text_ref(key), sums);
            g_ptr_array_add(steps, sums);
        }
        sums->classes[tally->item] += tally->amount;
    }
    for (guint i = 0; i < steps->len; i++) {
        StepSums *sums = steps->pdata[i];
        for (int64_t class = 0; class < DURATION_CLASSES; class ++) {
            sums->count += sums->classes[class];
            sums->total += (double)sums->classes[class] * duration_of_class(class);
        }
    }
    g_ptr_array_sort(steps, compare_totals);
    return steps;
}

static void put_step(GString *out, const StepSums *sums)
{
    g_autoptr(Text) kind = group_name(sums->key, 0);
    g_autoptr(Text) name = group_name(sums->key, 1);
    put_object(out, NULL);
    put_text(out, "step", name);
    put_text(out, "kind", kind);
    put_int(out, "count", sums->count);
    put_real(out, "p50", seconds_at_quantile(sums->classes, 50));
    put_real(out, "p95", seconds_at_quantile(sums->classes, 95));
    put_real(out, "total", round(sums->total) / SECOND);
    end_object(out);
}

static bool write_steps(Listing *listing, Store *store, GError **error)
{
    size_t range = range_index(listing->range);
    int64_t width = RANGES[range].width;
    g_autoptr(Text) prefix = listing->version != NULL
                                 ? GROUP(GROUP_STEP_TALLIES, listing->space, listing->workflow, listing->version, NULL)
                                 : GROUP(GROUP_STEP_TALLIES, listing->space, listing->workflow, NULL);
    /* The span that is under way comes on top, so that the whole range is covered. */
    TallyScan scan = {prefix->data, width, (listing->now / width - RANGES[range].spans) * width};
    g_autoptr(GArray) tallies = tally_array_new();
    int64_t next;
    if (!listing_offset(listing, &next, error) || !store->ops->tallies(store, &scan, tallies, error))
        return false;
    g_autoptr(GPtrArray) steps = sum_by_step(tallies);
    for (; next < steps->len && !listing_is_full(listing); next++, listing->count++)
        put_step(listing->out, steps->pdata[next]);
    listing->next = next < steps->len ? text_printf("%" PRId64, next) : NULL;
    return true;
}

void get_step_stats(Exchange *exchange)
{
    Listing *listing = listing_new(exchange, write_steps);
    listing->workflow = query_text(exchange, "workflow", input_name);
    listing->version = query_text(exchange, "version", input_name);
    listing->range = query_choice(exchange, "range", RANGE_NAMES);
    if (listing->workflow == NULL && exchange->error == NULL)
        fail(&exchange->error, PAWL_ERROR_INVALID, "the parameter \"workflow\" is required");
    listing_run(listing);
}

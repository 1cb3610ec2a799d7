/* Starts, ends, incidents and durations over time, from the store's tallies. */
#include "api/http/monitoring/stats.h"

#include "api/http/routes.h"
#include "core/hints.h"
#include "core/tallies.h"

#define MINUTE (60 * SECOND)

typedef struct {
    int64_t width;
    int64_t stored_width;
    size_t points;
} Range;

const char *const RANGE_NAMES[] = {"15m", "1h", "24h", "7d", "30d", NULL};
static const Range RANGES[] = {
    {10 * SECOND, 10 * SECOND, 90}, {MINUTE, MINUTE, 60},      {20 * MINUTE, 10 * MINUTE, 72},
    {3 * HOUR, 3 * HOUR, 56},       {12 * HOUR, 3 * HOUR, 60},
};

/* One span of one series. */
typedef struct {
    int64_t items[TALLY_COMPLETED + DURATION_CLASSES];
} Sums;

typedef enum {
    FIGURE_ITEM,
    FIGURE_COMPLETED,
    FIGURE_QUANTILE
} FigureKind;

static const struct {
    const char *name;
    FigureKind kind;
    int argument;
} FIGURES[] = {
    {"started", FIGURE_ITEM, TALLY_STARTED},
    {"completed", FIGURE_COMPLETED, 0},
    {"failed", FIGURE_ITEM, TALLY_FAILED},
    {"killed", FIGURE_ITEM, TALLY_KILLED},
    {"cancelled", FIGURE_ITEM, TALLY_CANCELLED},
    {"incidents", FIGURE_ITEM, TALLY_INCIDENTS},
    {"p50", FIGURE_QUANTILE, 50},
    {"p95", FIGURE_QUANTILE, 95},
};

size_t range_index(const Text *name)
{
    for (size_t i = 0; RANGE_NAMES[i] != NULL; i++) {
        if (text_is(name, RANGE_NAMES[i]))
            return i;
    }
    return 1;
}

static int64_t sum_classes(const int64_t *classes)
{
    int64_t sum = 0;
    for (size_t i = 0; i < DURATION_CLASSES; i++)
        sum += classes[i];
    return sum;
}

double seconds_at_quantile(const int64_t *classes, int percent)
{
    int64_t all = sum_classes(classes);
    for (int64_t class = 0, below = 0; all > 0 && class < DURATION_CLASSES; class ++) {
        below += classes[class];
        if (below * 100 >= all * percent)
            return duration_of_class(class) / SECOND;
    }
    return NAN;
}

static double compute(size_t figure, const Sums *sums)
{
    if (FIGURES[figure].kind == FIGURE_ITEM)
        return (double)sums->items[FIGURES[figure].argument];
    const int64_t *classes = sums->items + TALLY_COMPLETED;
    return FIGURES[figure].kind == FIGURE_COMPLETED ? (double)sum_classes(classes)
                                                    : seconds_at_quantile(classes, FIGURES[figure].argument);
}

/* The tallies' group names the series. */
static void put_series(GString *out, const Range *range, int64_t from, const Tally *tallies, size_t count)
{
    g_autofree Sums *spans = g_new0(Sums, range->points + 1);
    Sums *total = &spans[range->points];
    for (size_t i = 0; i < count; i++) {
        size_t span = (size_t)((tallies[i].time - from) / range->width);
        if (span < range->points && (size_t)tallies[i].item < G_N_ELEMENTS(total->items)) {
            spans[span].items[tallies[i].item] += tallies[i].amount;
            total->items[tallies[i].item] += tallies[i].amount;
        }
    }
    bool is_empty = true;
    for (size_t i = 0; i < G_N_ELEMENTS(total->items); i++)
        is_empty = is_empty && total->items[i] == 0;
    /* Each start passes through the series without a version. */
    if (is_empty && tallies->amount != 0)
        return;
    g_autoptr(Text) workflow = group_name(tallies->group, 1);
    g_autoptr(Text) version = group_name(tallies->group, 2);
    put_object(out, NULL);
    put_text(out, "workflow", workflow);
    put_text(out, "version", version);
    for (size_t figure = 0; figure < G_N_ELEMENTS(FIGURES); figure++) {
        put_array(out, FIGURES[figure].name);
        for (size_t span = 0; span < range->points; span++)
            put_real(out, NULL, compute(figure, &spans[span]));
        end_array(out);
    }
    put_object(out, "total");
    for (size_t figure = 0; figure < G_N_ELEMENTS(FIGURES); figure++)
        put_real(out, FIGURES[figure].name, compute(figure, total));
    end_object(out);
    end_object(out);
}

static int compare_groups(gconstpointer a, gconstpointer b)
{
    return text_compare(((const Tally *)a)->group, ((const Tally *)b)->group);
}

/* Gives each tally the name of its series, and sorts them by it. */
static void sort_into_series(const Listing *listing, GArray *tallies)
{
    g_autoptr(Text) whole = GROUP(GROUP_TALLIES, listing->space, listing->workflow, NULL);
    bool is_whole = listing->by == NULL || text_is(listing->by, "none");
    for (guint i = 0; i < tallies->len && !text_is(listing->by, "version"); i++) {
        Tally *tally = &g_array_index(tallies, Tally, i);
        g_autoptr(Text) workflow = is_whole ? NULL : group_name(tally->group, 1);
        g_autoptr(Text) series = is_whole ? text_ref(whole) : GROUP(GROUP_TALLIES, listing->space, workflow, NULL);
        text_set(&tally->group, series);
    }
    /* The one series is there even if nothing has happened. */
    if (is_whole)
        g_array_prepend_vals(tallies, &(Tally){.group = text_ref(whole)}, 1);
    else
        g_array_sort(tallies, compare_groups);
}

static bool write_stats(Listing *listing, Store *store, GError **error)
{
    const Range *range = &RANGES[range_index(listing->range)];
    int64_t from = (listing->now / range->width + 1 - (int64_t)range->points) * range->width;
    g_autoptr(Text) prefix = listing->workflow != NULL ? GROUP(GROUP_TALLIES, listing->space, listing->workflow, NULL)
                                                       : GROUP(GROUP_TALLIES, listing->space, NULL);
    g_autoptr(GArray) tallies = tally_array_new();
    if (!store->ops->tallies(store, &(TallyScan){prefix->data, range->stored_width, from}, tallies, error))
        return false;
    sort_into_series(listing, tallies);
    GString *out = listing->out;
    put_object(out, NULL);
    put_time(out, "from", from);
    put_int(out, "width", range->width / SECOND);
    put_int(out, "points", (int64_t)range->points);
    put_array(out, "series");
    const Tally *all = (const Tally *)(void *)tallies->data;
    for (size_t first = 0, end = 0; first < tallies->len; first = end) {
        while (end < tallies->len && text_equal(all[end].group, all[first].group))
            end++;
        put_series(out, range, from, all + first, end - first);
    }
    end_array(out);
    end_object(out);
    return true;
}

void get_stats(Exchange *exchange)
{
    static const char *const SPLITS[] = {"none", "workflow", "version", NULL};
    Listing *listing = listing_new(exchange, write_stats);
    listing->is_single = true;
    listing->workflow = query_text(exchange, "workflow", input_name);
    listing->range = query_choice(exchange, "range", RANGE_NAMES);
    listing->by = query_choice(exchange, "by", SPLITS);
    listing_run(listing);
}

/* Copies carry no tallies, since a record does not tell what it has added to them. So just before a cut-over one node
 * adds to the mirror what its sums lack, and afterwards what the old stores have gained meanwhile. */
#include "base/containers.h"
#include "cluster/transfer/internal.h"

#define WIDTHS G_N_ELEMENTS(TALLY_SCALES)
#define TALLIES_PER_WRITE 4096

typedef struct {
    Transfers *transfer;
    GPtrArray *shards[SIDES]; /* A path to each, only to visit it. */
    bool is_late;
} Survey;

static void survey_shards(void *data)
{
    Survey *survey = data;
    const GPtrArray *shards = cluster_shards(survey->transfer->cluster);
    int64_t mirror_set = plan_mirror_set(survey->transfer);
    for (guint i = 0; i < shards->len; i++) {
        Shard *shard = shards->pdata[i];
        g_ptr_array_add(survey->shards[shard->set == mirror_set ? TARGET : SOURCE],
                        path_new(survey->transfer, PATH_MIRROR, shard, shard, shard->taken));
    }
    survey->is_late = !partitions_are_none(plan_cut_over(survey->transfer));
}

typedef struct {
    TallyScan scan;
    GArray *tallies;
} TallyReading;

static bool read_tallies(Store *store, void *data, GError **error)
{
    return store->ops->tallies(store, &((TallyReading *)data)->scan, ((TallyReading *)data)->tallies, error);
}

/* Returns an array of Tally for each width, or NULL. */
static GPtrArray *read_sums(const GPtrArray *shards, int64_t now, GError **error)
{
    g_autoptr(GPtrArray) sums = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (size_t i = 0; i < WIDTHS; i++) {
        TallyReading reading = {{"", TALLY_SCALES[i].width, now - TALLY_SCALES[i].spans_kept * TALLY_SCALES[i].width},
                                tally_array_new()};
        g_ptr_array_add(sums, reading.tallies);
        FOR_EACH_PATH (path, shards) {
            if (!path_visit_with(path, TARGET, NO_PARTITIONS, read_tallies, &reading, error))
                return NULL;
        }
    }
    return g_steal_pointer(&sums);
}

static int compare_tallies(const Tally *a, const Tally *b)
{
    if (a->time != b->time)
        return COMPARE(a->time, b->time);
    return a->item != b->item ? COMPARE(a->item, b->item) : text_compare(a->group, b->group);
}

/* The terms borrow their groups. */
static void add_terms(GArray *terms, const GArray *tallies, const TallyScale *scale, int sign)
{
    for (guint i = 0; i < tallies->len; i++) {
        const Tally *tally = &g_array_index(tallies, Tally, i);
        Tally term = {tally->group, tally->time - tally->time % scale->width, tally->item, sign * tally->amount};
        if (tally_scale_has(scale, tally->group))
            g_array_append_val(terms, term);
    }
}

/* A tally counts in all its widths. So each width adds only what the narrower ones have not, which lies before the
 * spans that those keep. The result borrows its groups. */
static GArray *find_difference(const GPtrArray *wanted, const GPtrArray *present)
{
    GArray *difference = g_array_new(FALSE, FALSE, sizeof(Tally));
    for (size_t i = 0; i < WIDTHS; i++) {
        g_autoptr(GArray) terms = g_array_new(FALSE, FALSE, sizeof(Tally));
        add_terms(terms, wanted->pdata[i], &TALLY_SCALES[i], 1);
        add_terms(terms, present->pdata[i], &TALLY_SCALES[i], -1);
        add_terms(terms, difference, &TALLY_SCALES[i], -1);
        g_array_sort(terms, (GCompareFunc)compare_tallies);
        for (guint next = 0; next < terms->len;) {
            Tally sum = g_array_index(terms, Tally, next++);
            for (; next < terms->len && compare_tallies(&sum, &g_array_index(terms, Tally, next)) == 0; next++)
                sum.amount += g_array_index(terms, Tally, next).amount;
            if (sum.amount != 0)
                g_array_append_val(difference, sum);
        }
    }
    return difference;
}

static bool commit_carrier(Store *store, void *data, GError **error)
{
    Write *write = data;
    g_autoptr(GString) body = g_string_new(NULL);
    if (!store->ops->load(store, &write->address, &write->revision, body, error))
        return false;
    store->ops->commit(store, write, 1, error);
    return *error == NULL && store->ops->tidy(store, true, error);
}

static bool add_tallies(const GPtrArray *shards, const GArray *tallies, GError **error)
{
    FOR_EACH_PATH (path, shards) {
        FOR_EACH_PARTITION (partition, &path->partitions) {
            PartitionSet focus = NO_PARTITIONS;
            partitions_add(&focus, partition);
            bool is_well = true;
            for (guint next = 0; is_well && next < tallies->len;) {
                Write write = {partition_first_address(partition), .replaces = true, .bytes = text_from("")};
                while (next < tallies->len && array_size(write.tallies) < TALLIES_PER_WRITE)
                    write_add_tally(&write, &g_array_index(tallies, Tally, next++));
                is_well = path_visit_with(path, TARGET, focus, commit_carrier, &write, error);
                write_clear(&write);
            }
            return is_well;
        }
    }
    return fail(error, PAWL_ERROR_BUSY, "partitions have changed hands");
}

bool tallies_carry(Transfers *transfer, bool is_last, GError **error)
{
    g_autoptr(GPtrArray) sources = path_array_new();
    g_autoptr(GPtrArray) targets = path_array_new();
    Survey survey = {transfer, {sources, targets}, false};
    if (!worker_call(transfer, survey_shards, &survey, error))
        return false;
    if (is_last ? transfer->carried == NULL : survey.is_late)
        return true;
    g_autoptr(GPtrArray) present = g_steal_pointer(&transfer->carried);
    if (!is_last) {
        transfer->carried_at = g_get_real_time() / 1000;
        g_clear_pointer(&present, g_ptr_array_unref);
        present = read_sums(targets, transfer->carried_at, error);
    }
    g_autoptr(GPtrArray) wanted = present == NULL ? NULL : read_sums(sources, transfer->carried_at, error);
    if (wanted == NULL)
        return false;
    g_autoptr(GArray) difference = find_difference(wanted, present);
    if (!add_tallies(targets, difference, error))
        return false;
    transfer->carried = is_last ? NULL : g_steal_pointer(&wanted);
    return true;
}

bool tallies_copy(Path *path, GError **error)
{
    g_autoptr(Path) source = path_new_direct(path->stores[SOURCE], path->stores[SOURCE], path->partitions);
    g_autoptr(GPtrArray) wanted = read_sums(&(GPtrArray){(void **)&source, 1}, g_get_real_time() / 1000, error);
    if (wanted == NULL)
        return false;
    g_autoptr(GPtrArray) none = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    while (none->len < WIDTHS)
        g_ptr_array_add(none, tally_array_new());
    g_autoptr(GArray) difference = find_difference(wanted, none);
    return add_tallies(&(GPtrArray){(void **)&path, 1}, difference, error);
}

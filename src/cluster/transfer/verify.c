#include "cluster/transfer/verify.h"

#include "cluster/transfer/image.h"
#include "cluster/transfer/internal.h"

/* A pass ends when the log has fewer changes left, so this also bounds what is left for the pause. */
#define SLICE_CHANGES 1024
#define LARGE_CHUNKS 16
#define LARGE_BYTES MIB

typedef struct {
    Address address;
    int64_t life;
    GArray *chunks;
} Large;

static void large_free(void *large)
{
    g_array_unref(((Large *)large)->chunks);
    g_free(large);
}

static Verifier *verifier_new(void)
{
    Verifier *verifier = g_new0(Verifier, 1);
    verifier->seen = revisions_new();
    verifier->large = address_table_new(large_free);
    verifier->stray = text_table_new(NULL);
    return verifier;
}

void verifier_free(Verifier *verifier)
{
    if (verifier == NULL)
        return;
    g_hash_table_unref(verifier->seen);
    g_hash_table_unref(verifier->large);
    g_hash_table_unref(verifier->stray);
    g_free(verifier);
}

bool verify_confirm(Path *path, int64_t copied_before, bool *is_real, GError **error)
{
    bool is_well = copier_catch_up(path, error);
    *is_real = path->copied == copied_before;
    return is_well;
}

static void note_difference(Findings *findings, const Image *image, const char *what)
{
    InstanceId id = image_id(image);
    findings_note(findings, FINDING_DIFFERENCE, &id, "%s", what);
}

static void note_chunk(Findings *findings, const Image *image, const Chunk *chunk, const char *how)
{
    static const char *const KINDS[] = {"a value", "a page of history", "an earlier run", "an undeliverable event"};
    int64_t kind = chunk->name.kind - CHUNK_VALUE;
    g_autofree char *what = g_strdup_printf("%s (chunk %" PRId64 ") %s",
                                            kind >= 0 && kind < (int64_t)G_N_ELEMENTS(KINDS) ? KINDS[kind] : "a part",
                                            chunk->name.number, how);
    note_difference(findings, image, what);
}

static bool compare_chunk_bytes(Path *path, const Image *original, Findings *findings, GError **error)
{
    const Large *large = g_hash_table_lookup(path->verifier->large, &original->address);
    int64_t life = revision_life(original->revision);
    large = large != NULL && large->life == life ? large : NULL;
    g_autoptr(GArray) ours = chunks_without(original->chunks, large == NULL ? NULL : large->chunks);
    g_autoptr(GArray) theirs = chunks_without(ours, NULL);
    size_t bytes = 0;
    for (size_t next = 0, ready = 0, loaded; next < ours->len;) {
        Chunk *a = &g_array_index(ours, Chunk, next);
        Chunk *b = &g_array_index(theirs, Chunk, next);
        bool is_outdated = false;
        if (ready == 0 && !image_load_originals(path, original, a, ours->len - next, &ready, &is_outdated, error))
            return false;
        /* The log lists the record again. */
        if (is_outdated)
            return true;
        if (!image_load_chunks(path, TARGET, &original->address, b, ready, &loaded, error))
            return false;
        for (size_t i = 0; i < loaded; i++) {
            if (!text_equal(a[i].bytes, b[i].bytes))
                note_chunk(findings, original, &a[i], "differs");
            bytes += text_size(a[i].bytes);
            g_clear_pointer(&a[i].bytes, text_unref);
            g_clear_pointer(&b[i].bytes, text_unref);
        }
        next += loaded;
        ready -= loaded;
    }
    if (large != NULL || ours->len > LARGE_CHUNKS || bytes > LARGE_BYTES) {
        Large *noted = g_memdup2(&(Large){original->address, life, g_array_ref(original->chunks)}, sizeof *noted);
        g_hash_table_replace(path->verifier->large, &noted->address, noted);
    }
    return true;
}

static bool compare_chunks(Path *path, const Image *original, const Image *copy, Findings *findings, GError **error)
{
    g_autoptr(GArray) missing = chunks_without(original->chunks, copy->chunks);
    g_autoptr(GArray) extra = chunks_without(copy->chunks, original->chunks);
    if (missing->len > 0)
        note_chunk(findings, original, (Chunk *)missing->data, "is missing from the copy");
    if (extra->len > 0)
        note_chunk(findings, original, (Chunk *)extra->data, "is only in the copy");
    return missing->len + extra->len > 0 || compare_chunk_bytes(path, original, findings, error);
}

static bool compare_images(Path *path, const Image *original, const Image *copy, Findings *findings, GError **error)
{
    bool exists = original->revision > 0 || copy->revision > 0;
    findings->records += exists && revisions_find(path->verifier->seen, &original->address) == 0;
    path->transfer->verified += exists;
    revisions_note(path->verifier->seen, &original->address, original->revision);
    if (!exists)
        return true;
    int64_t start = life_start(revision_life(original->revision));
    if (copy->revision == 0) {
        note_difference(findings, original, "the record is missing from the copy");
    } else if (original->revision == 0) {
        note_difference(findings, copy, "the record is only in the copy");
    } else if (revision_life(original->revision) != revision_life(copy->revision)) {
        note_difference(findings, copy, "the copy is of an earlier record, which has been removed");
    } else if (original->revision != copy->revision) {
        g_autofree char *what = g_strdup_printf("the record is at revision %" PRId64 ", and its copy at %" PRId64,
                                                original->revision - start, copy->revision - start);
        note_difference(findings, original, what);
    } else if (!g_string_equal(original->body, copy->body)) {
        note_difference(findings, original, "the record's body differs");
    } else {
        g_autoptr(Record) record = image_decode(original);
        if (record == NULL)
            findings_note(findings, FINDING_DAMAGE, &(InstanceId){original->address, 1}, "the record cannot be read");
        return original->chunks->len + copy->chunks->len == 0 || compare_chunks(path, original, copy, findings, error);
    }
    return true;
}

/* Compares the first of `addresses`, and takes them off. Those whose copy was only behind go to the end. */
static bool compare_some(Path *path, GArray *addresses, Findings *findings, GError **error)
{
    const Address *first = (const Address *)addresses->data;
    int64_t copied = path->copied;
    g_autoptr(GArray) originals = image_array_new();
    g_autoptr(GArray) copies = image_array_new();
    if (!images_read(path, SOURCE, first, addresses->len, originals, error) || !repeat_backlog(path, error))
        return false;
    while (copies->len < originals->len) {
        if (!images_read(path, TARGET, first + copies->len, originals->len - copies->len, copies, error))
            return false;
    }
    bool is_real = true;
    for (guint i = 0; i < copies->len; i++) {
        if (g_array_index(originals, Image, i).revision == g_array_index(copies, Image, i).revision)
            continue;
        if (!verify_confirm(path, copied, &is_real, error))
            return false;
        break;
    }
    g_array_remove_range(addresses, 0, copies->len);
    for (guint i = 0; i < copies->len; i++) {
        const Image *original = &g_array_index(originals, Image, i);
        const Image *copy = &g_array_index(copies, Image, i);
        if (original->revision != copy->revision && !is_real)
            g_array_append_val(addresses, original->address);
        else if (!compare_images(path, original, copy, findings, error))
            return false;
    }
    return true;
}

static bool are_past(const GArray *changes, const ChangeCursors *cursors)
{
    FOR_EACH_IN (Change, change, changes) {
        if (change->cursor <= cursors->of[address_partition(&change->address)])
            return false;
    }
    return true;
}

static void note_chase(Path *path, bool is_chasing)
{
    if (!is_chasing || path->chasing_since == 0)
        path->chasing_since = is_chasing ? steady_now() : 0;
}

/* Compares each record that one side's log lists past `cursors`, unless it has been compared since. Of the target's log
 * only the records count that the source's has not listed. */
static bool compare_log(Path *path, Side side, ChangeCursors *cursors, Findings *findings, GError **error)
{
    const ChangeCursors goal = path->cursors;
    for (bool has_more = true; has_more;) {
        g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(Change));
        if (!path_read_log(path, side, path->partitions, cursors, SLICE_CHANGES, changes, error))
            return false;
        has_more = changes->len == SLICE_CHANGES;
        note_chase(path, side == SOURCE && has_more && are_past(changes, &goal));
        g_autoptr(GHashTable) listed = revisions_new();
        g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(Address));
        for (guint i = 0; i < changes->len; i++) {
            const Change *change = &g_array_index(changes, Change, i);
            bool is_seen = side == SOURCE
                               ? revisions_cover(path->verifier->seen, change)
                               : change->revision == 0 || revisions_have(path->verifier->seen, &change->address);
            if (is_seen || revisions_have(listed, &change->address) || address_carries_tallies(&change->address))
                continue;
            revisions_note(listed, &change->address, 1);
            g_array_append_val(addresses, change->address);
        }
        if (side == TARGET && !keep_strangers(path, addresses, error))
            return false;
        do {
            if ((addresses->len > 0 && !compare_some(path, addresses, findings, error)) ||
                !worker_tend(path->transfer, error))
                return false;
        } while (addresses->len > 0);
    }
    return true;
}

bool verify_changes(const GPtrArray *paths, Findings *findings, GError **error)
{
    FOR_EACH_PATH (path, paths) {
        if (!compare_log(path, SOURCE, &path->verifier->cursors, findings, error))
            return false;
    }
    return verify_counts(paths, findings, error);
}

bool verify_all(const GPtrArray *paths, Findings *findings, GError **error)
{
    FOR_EACH_PATH (path, paths) {
        verifier_free(path->verifier);
        path->verifier = verifier_new();
        if (!copier_catch_up(path, error) || !compare_log(path, SOURCE, &path->verifier->cursors, findings, error) ||
            !compare_log(path, TARGET, &(ChangeCursors){0}, findings, error) || !verify_hints(path, findings, error))
            return false;
    }
    return verify_changes(paths, findings, error);
}

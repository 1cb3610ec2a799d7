/* Each record is compared with its hints between two commits, so changes raise no false alarm. A stray hint shows in
 * its group's count, so in a store that nobody writes only the groups whose counts differ are read. Under a server a
 * change could even the count out, so there the group's keys must also add up to those that were wanted. */
#include "backup/check.h"

#include "engine/peers/surveys.h"

#define SUMMED_AT_ONCE 4096

typedef struct {
    HintKey key;
    InstanceId id;
    Text *message;
} Damage;

typedef struct {
    Source *source;
    Findings *findings;
    GHashTable *wanted; /* By group, a GroupSum of the hints that its records want and have. */
    ChangeCursors cursors;
    PartitionSet left;
    PartitionSet answering;
    GArray *damages; /* Of one question. */
    HintKey next;    /* Every holder has looked at the hints up to here. */
} Checking;

static bool take_answer(void *checking, const Answer *answer)
{
    ((Checking *)checking)->answering = answer->partitions;
    return true;
}

static void take_place(Checking *checking, Reading *row)
{
    if (take_int(row) != 0)
        checking->left = partitions_without(checking->left, checking->answering);
    checking->findings->records += take_int(row);
    ChangeCursors reached;
    take_cursors(row, &reached);
    FOR_EACH_PARTITION (partition, &checking->answering)
        checking->cursors.of[partition] = reached.of[partition];
}

static void take_row(void *context, Reading *row)
{
    Checking *checking = context;
    int64_t kind = take_int(row);
    if (kind == SURVEY_PLACE) {
        take_place(checking, row);
    } else if (kind == SURVEY_NEXT) {
        HintKey next = take_key(row);
        checking->next = hint_key_compare(&next, &checking->next) < 0 ? next : checking->next;
    } else if (kind == SURVEY_GROUP) {
        msgpack_object_bin name = take_bytes(row);
        g_autoptr(Text) group = text_new(name.ptr, name.size);
        GroupSum *sum = group_sum_of(checking->wanted, group);
        sum->count += take_int(row);
        /* An earlier release does not send it. */
        sum->hashes += row->left > 0 ? (uint64_t)take_int(row) : 0;
    } else {
        Damage damage = {.key = take_key(row)};
        damage.id = (InstanceId){damage.key.address, (uint32_t)take_int(row)};
        damage.message = take_text(row);
        *row->is_bad |= damage.message == NULL;
        g_array_append_val(checking->damages, damage);
    }
}

static bool ask(Checking *checking, Store *view, GString *question, PartitionSet partitions, GError **error)
{
    g_autoptr(GArray) damages = checking->damages = g_array_new(FALSE, FALSE, sizeof(Damage));
    checking->next = HINT_KEY_LAST;
    bool is_answered =
        view_ask((View *)view, &(Asking){question, partitions, LOSS_FAILS, take_answer, take_row, checking}, error);
    FOR_EACH_IN (Damage, damage, damages) {
        if (is_answered && hint_key_compare(&damage->key, &checking->next) <= 0)
            findings_note(checking->findings, FINDING_DAMAGE, &damage->id, "%s", damage->message->data);
        text_unref(damage->message);
    }
    return is_answered;
}

static bool check_group(Checking *checking, Store *view, const Text *group, GError **error)
{
    for (HintKey after = HINT_KEY_FIRST; hint_key_compare(&after, &HINT_KEY_LAST) < 0; after = checking->next) {
        GString *question = question_new(QUESTION_STRAYS, 4);
        pack_text(question, group);
        pack_key(question, &after);
        if (!ask(checking, view, question, ALL_PARTITIONS, error))
            return false;
    }
    return true;
}

static bool sum_group(Store *view, const Text *group, GroupSum *sum, GError **error)
{
    HintScan scan = {group, HINT_KEY_FIRST, HINT_KEY_LAST, SUMMED_AT_ONCE};
    for (bool has_more = true; has_more;) {
        g_autoptr(GArray) keys = g_array_new(FALSE, FALSE, sizeof(HintKey));
        if (!view->ops->scan(view, &scan, keys, error))
            return false;
        FOR_EACH_IN (HintKey, key, keys) {
            group_sum_add(sum, key);
            scan.after = *key;
        }
        has_more = keys->len == scan.limit;
    }
    return true;
}

static bool check_groups(Checking *checking, Store *view, GError **error)
{
    Findings *findings = checking->findings;
    g_autoptr(GArray) counts = group_counts_new();
    if (!view->ops->count_groups(view, "", counts, error))
        return false;
    FOR_EACH_IN (GroupCount, count, counts) {
        const GroupSum *wanted = group_sum_of(checking->wanted, count->group);
        GroupSum found = {0};
        findings->hints += count->count;
        if (count->count == wanted->count && !checking->source->is_still &&
            !sum_group(view, count->group, &found, error))
            return false;
        if (count->count == wanted->count &&
            (checking->source->is_still || (found.count == wanted->count && found.hashes == wanted->hashes)))
            continue;
        if (!check_group(checking, view, count->group, error))
            return false;
        /* Any other damage may be the cause. */
        g_autofree char *name = g_strdelimit(g_utf8_make_valid(count->group->data, -1), SEPARATOR, '/');
        if (checking->source->is_still && findings->counts[FINDING_DAMAGE] == 0)
            findings_note(findings, FINDING_DAMAGE, NULL, "the index %s counts %" PRId64 ", and has %" PRId64, name,
                          count->count, wanted->count);
    }
    return true;
}

static bool check_all(void *data, Store *view, GError **error)
{
    Checking *checking = data;
    while (!partitions_are_none(checking->left)) {
        GString *question = question_new(QUESTION_INSPECTIONS, 1);
        pack_cursors(question, &checking->cursors);
        if (!ask(checking, view, question, checking->left, error))
            return false;
        if (checking->source->tell_progress != NULL)
            checking->source->tell_progress(checking->findings->records);
    }
    return check_groups(checking, view, error);
}

bool check_source(Source *source, Findings *findings, GError **error)
{
    g_autoptr(GPtrArray) faults = g_ptr_array_new_with_free_func(g_free);
    if (!source->find_faults(source, faults, error))
        return false;
    for (guint i = 0; i < faults->len; i++)
        findings_note(findings, FINDING_DAMAGE, NULL, "SQLite: %s", (const char *)faults->pdata[i]);
    g_autoptr(GHashTable) wanted = text_table_new(g_free);
    g_autoptr(GError) cause = NULL;
    if (source_read(source, check_all, &(Checking){source, findings, wanted, .left = ALL_PARTITIONS}, &cause))
        return true;
    if (faults->len == 0)
        g_propagate_error(error, g_steal_pointer(&cause));
    else
        findings_note(findings, FINDING_DAMAGE, NULL, "the rest cannot be checked: %s", cause->message);
    return faults->len > 0;
}

/* One read of the catalogs and pauses that lie in some partitions. Copies stand in for those that cannot be reached. */
#include "base/log.h"
#include "bpmn/catalog/changes.h"
#include "core/hints.h"
#include "engine/internal.h"
#include "engine/peers/view.h"
#include "engine/queries.h"

typedef struct {
    Job job;
    Engine *engine;
    PartitionSet partitions;
    PartitionSet copies;
    GHashTable *catalogs; /* Those that the engine had, and then the newer ones that the store has. */
    GArray *paused;       /* Of Pause: those that held, as far as the engine knew. */
    GArray *pauses;       /* Those that have been found. */
    GPtrArray *lost;
    bool has_read_copies;
    bool is_direct; /* It has run on the one lane, in order with the commits. */
    void (*done)(void *data, const Learned *learned);
    void *data;
} Lesson;

static void report_problems(const Text *space, const Catalog *catalog, const Catalog *earlier)
{
    const GPtrArray *deployments = catalog_deployments(catalog);
    for (guint i = 0; i < deployments->len; i++) {
        const Deployment *deployment = deployments->pdata[i];
        bool is_new = earlier == NULL || catalog_deployment(earlier, deployment->id) == NULL;
        for (guint j = 0; is_new && j < deployment->problems->len; j++) {
            g_autoptr(GString) line = g_string_new(NULL);
            problem_write(line, &g_array_index(deployment->problems, Problem, j));
            log_event(LOG_ERROR, "deployment.unreadable", LOG_FIELDS("namespace", space->data),
                      "a file of the deployment %s in the namespace %s can no longer be run: %s", deployment->id->data,
                      space->data, line->str);
        }
    }
}

static bool take_catalog(Lesson *lesson, Store *store, Record *record, GError **error)
{
    const Catalog *earlier = g_hash_table_lookup(lesson->catalogs, record->space);
    if (record_edition(record) <= (earlier == NULL ? 0 : catalog_edition(earlier)))
        return true;
    g_autoptr(GPtrArray) stubs = query_stubs_new();
    record_reuse_files(record, earlier, stubs);
    if (!query_fill_all(store, &record->write.address, stubs, error))
        return false;
    Catalog *catalog = record_catalog(record, earlier);
    report_problems(record->space, catalog, earlier);
    g_hash_table_replace(lesson->catalogs, text_ref(record->space), catalog_ref(catalog));
    return true;
}

static void take_copied_pause(void *data, const Record *copy, Text *workflow, int64_t version)
{
    Lesson *lesson = data;
    Address address = pause_address(copy->space, workflow);
    if (partitions_have(&lesson->job.gaps, address_partition(&address)))
        pauses_append(lesson->pauses, copy->space, workflow, version);
}

/* One damaged catalog must not stop the other namespaces. */
static bool read_record(Lesson *lesson, Store *store, const Hint *hint, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(Record) record = query_record(store, &hint->key.address, false, &cause);
    if (record != NULL && record->space != NULL && take_catalog(lesson, store, record, &cause))
        record_visit_pauses(record, take_copied_pause, lesson);
    if (cause != NULL && error_is_passing(cause)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    g_autoptr(Text) space = group_name(hint->group, 0);
    if (cause != NULL || (record != NULL && record->space != NULL && !text_equal(record->space, space)))
        g_ptr_array_add(lesson->lost, text_ref(space));
    if (cause != NULL)
        log_event(LOG_ERROR, "deployment.unreadable", LOG_FIELDS("namespace", space->data),
                  "the deployments of the namespace %s are lost: %s", space->data, cause->message);
    return true;
}

static GArray *find_hints(Store *store, const char *letters, GError **error)
{
    g_autoptr(GArray) groups = query_letters(store, letters, NULL, error);
    HintScan scan = {NULL, HINT_KEY_FIRST, HINT_KEY_LAST, SIZE_MAX};
    return groups == NULL ? NULL : query_hints_of_each(store, groups, &scan, error);
}

static bool read_letters(Lesson *lesson, Store *store, const char *letters, GError **error)
{
    g_autoptr(GArray) hints = find_hints(store, letters, error);
    /* Pauses come last, and need no record. */
    guint records = 0;
    while (records < array_size(hints) && g_array_index(hints, Hint, records).group->data[0] != GROUP_PAUSED[0])
        records++;
    if (records > 1)
        query_prefetch(store, hints, 0, records);
    for (guint i = 0; i < array_size(hints); i++) {
        const Hint *hint = &g_array_index(hints, Hint, i);
        if (i >= records)
            pauses_append_hint(lesson->pauses, hint, true);
        else if (!read_record(lesson, store, hint, error))
            return false;
    }
    return hints != NULL;
}

/* A pause that still holds has been found with its own version. Any other is at least one further. */
static void find_resumed(Lesson *lesson)
{
    g_autoptr(GHashTable) found = text_table_new(NULL);
    for (guint i = 0; i < lesson->pauses->len; i++) {
        const Pause *pause = &g_array_index(lesson->pauses, Pause, i);
        g_hash_table_add(found, GROUP("", pause->space, pause->workflow));
    }
    PartitionSet read = partitions_without(lesson->partitions, lesson->job.gaps);
    for (guint i = 0; i < lesson->paused->len; i++) {
        const Pause *pause = &g_array_index(lesson->paused, Pause, i);
        g_autoptr(Text) name = GROUP("", pause->space, pause->workflow);
        Address address = pause_address(pause->space, pause->workflow);
        if (partitions_have(&read, address_partition(&address)) && !g_hash_table_contains(found, name))
            pauses_append(lesson->pauses, pause->space, pause->workflow, pause->version + 1);
    }
}

static void run_lesson(Job *job, Store *store)
{
    Lesson *lesson = (Lesson *)job;
    lesson->is_direct = !store_is_view(store);
    if (lesson->is_direct)
        lesson->partitions = ALL_PARTITIONS;
    store->focus = lesson->partitions;
    if (!read_letters(lesson, store, GROUP_CATALOGS GROUP_PAUSED, &job->error))
        return;
    find_resumed(lesson);
    if (partitions_are_none(job->gaps))
        return;
    store->focus = lesson->copies;
    lesson->has_read_copies = read_letters(lesson, store, GROUP_COPIES, &job->error) &&
                              !partitions_are_none(partitions_without(lesson->copies, job->gaps));
}

static void note_catalog(void *space, void *catalog, void *engine)
{
    catalogs_note(engine, space, catalog_ref(catalog));
}

static void finish_lesson(Job *job)
{
    g_autofree Lesson *lesson = (Lesson *)job;
    Engine *engine = lesson->engine;
    g_autoptr(GError) error = job->error;
    Learned learned = {.unread = error != NULL ? lesson->partitions : partitions_shared(lesson->partitions, job->gaps)};
    learned.is_usable = partitions_are_none(learned.unread) || lesson->has_read_copies;
    if (error == NULL && !partitions_are_none(learned.unread))
        partitions_fail(learned.unread, "deployments or pauses may have changed there", &error);
    learned.error = error;
    g_autoptr(GPtrArray) lost = lesson->lost;
    learned.lost = lost;
    /* With one store, nothing is lost by stepping nothing until it can be read. */
    if (lesson->is_direct)
        engine->has_knowledge = error == NULL;
    for (guint i = 0; i < lesson->pauses->len; i++)
        pauses_note(engine, &g_array_index(lesson->pauses, Pause, i));
    g_hash_table_foreach(lesson->catalogs, note_catalog, engine);
    g_hash_table_unref(lesson->catalogs);
    g_array_unref(lesson->paused);
    g_array_unref(lesson->pauses);
    lesson->done(lesson->data, &learned);
}

static void copy_each(void *space, void *catalog, void *table)
{
    g_hash_table_insert(table, text_ref(space), catalog_ref(catalog));
}

void lesson_begin(Engine *engine, PartitionSet partitions, void (*done)(void *data, const Learned *learned), void *data)
{
    Lesson *lesson = g_new(Lesson, 1);
    *lesson = (Lesson){
        .job = {.run = run_lesson, .done = finish_lesson, .takes_gaps = true},
        .engine = engine,
        .partitions = partitions,
        .copies = copies_partitions(engine),
        .catalogs = text_table_new((GDestroyNotify)catalog_unref),
        .paused = pauses_that_hold(engine),
        .pauses = pause_array_new(),
        .lost = g_ptr_array_new_with_free_func((GDestroyNotify)text_unref),
        .done = done,
        .data = data,
    };
    g_hash_table_foreach(engine->catalogs, copy_each, lesson->catalogs);
    engine_run(engine, &lesson->job);
}

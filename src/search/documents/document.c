/* Finding a record's runs, and reading the parts of one. */
#include "base/error.h"
#include "core/body.h"
#include "core/removal.h"
#include "engine/damage/damage.h"
#include "engine/queries.h"
#include "search/documents/internal.h"

InstanceId document_id(const Document *document)
{
    return (InstanceId){document->stored.address, (uint32_t)document->outline.ordinal};
}

const Text *document_space(const Document *document)
{
    if (document->space == NULL)
        ((Document *)document)->space = span_text(document->outline.space);
    return document->space;
}

static void note_damage(Document *document)
{
    InstanceId id = {document->stored.address, (uint32_t)MAX(document->outline.ordinal, 1)};
    if (document->error == NULL)
        fail(&document->error, PAWL_ERROR_DAMAGED, "the stored record of %s cannot be read", id_format(&id).text);
}

const Outline *document_outline(Document *document)
{
    if (!outline_finish(&document->outline))
        note_damage(document);
    return &document->outline;
}

static const Record *decode(Document *document)
{
    const StoredRecord *stored = &document->stored;
    if (document->record == NULL && document->error == NULL)
        document->record = document->decoded =
            record_decode(&stored->address, stored->revision, stored->body, stored->size, NULL, &document->error);
    return document->record;
}

const Record *document_open_record(Document *document)
{
    return document_outline(document)->end == 0 ? decode(document) : NULL;
}

/* Whether the run has been removed since its body was loaded. */
static bool is_gone(const Document *document)
{
    InstanceId id = document_id(document);
    g_autoptr(GError) error = NULL;
    g_autoptr(Record) run = query_run(document->stored.store, document_space(document), &id, &error);
    return run == NULL && error->code == PAWL_ERROR_NOT_FOUND;
}

static Text *load_chunk(Document *document, ChunkName name)
{
    Store *store = document->stored.store;
    Text *bytes = NULL;
    if (document->error == NULL && store != NULL)
        store->ops->load_chunk(store, &document->stored.address, name, &bytes, &document->error);
    if (bytes == NULL && document->error == NULL && (store == NULL || !is_gone(document)))
        note_damage(document);
    return bytes;
}

Fragment document_load(Document *document, Span span)
{
    if (span.data != NULL || span.chunk == 0)
        return (Fragment){span.data, span.data == NULL ? 0 : span.size};
    if (document->values == NULL)
        document->values = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, (GDestroyNotify)text_unref);
    Text *value = g_hash_table_lookup(document->values, &span.chunk);
    if (value == NULL) {
        value = load_chunk(document, (ChunkName){CHUNK_VALUE, (int64_t)span.chunk});
        g_hash_table_insert(document->values, g_memdup2(&span.chunk, sizeof span.chunk), value);
    }
    return (Fragment){text_string(value), text_size(value)};
}

void document_visit_page(Document *document, int64_t page, const bool wanted[ENTRY_TYPES], EntryVisitor visit,
                         void *context)
{
    const Outline *outline = &document->outline;
    g_autoptr(Text) sealed =
        page < outline->pages ? load_chunk(document, history_chunk_name(outline->ordinal, page)) : NULL;
    if (page < outline->pages && sealed == NULL)
        return;
    Skimmer skimmer = skimmer_of(sealed != NULL ? span_of(sealed) : outline->entries);
    Skim entry;
    for (EntryType type; document->error == NULL && (type = skim_entry(&skimmer, wanted, &entry)) != 0;)
        visit(context, type, &entry);
    if (skimmer.is_damaged)
        note_damage(document);
}

static bool begin(Document *document, const StoredRecord *stored)
{
    document->stored = *stored;
    document->error = NULL;
    document->record = document->decoded = document->replica = NULL;
    document->is_replica_whole = false;
    document->space = NULL;
    document->values = NULL;
    if (!outline_begin(&document->outline, stored->body, stored->size))
        note_damage(document);
    return document->error == NULL;
}

/* Frees what it has read, and hands over its failure. */
static bool end(Document *document, GError **error)
{
    record_free(document->decoded);
    record_free(document->replica);
    text_unref(document->space);
    g_clear_pointer(&document->values, g_hash_table_unref);
    damage_note_if(&document->stored.address, document->error);
    if (document->error == NULL)
        return true;
    g_propagate_error(error, document->error);
    return false;
}

static bool is_findable(const Outline *outline)
{
    return outline->ordinal > 0 && !outline->is_stub &&
           (outline->kind == RECORD_WORKFLOW || outline->kind == RECORD_TASK);
}

/* The nearest run that the record has below `ordinal`, or 0. */
static int64_t run_before(Document *latest, int64_t ordinal)
{
    const Outline *outline = &latest->outline;
    if (outline->has_removals)
        return decode(latest) == NULL ? 0 : record_run_before(latest->record, ordinal);
    int64_t previous = MIN(ordinal - 1, outline->ordinal);
    return previous >= outline->first_ordinal ? previous : 0;
}

/* Returns false to stop. A run whose chunk is gone has been removed since the body was loaded. */
static bool visit_earlier_run(Document *latest, int64_t ordinal, int *missing, DocumentVisitor visit, void *context)
{
    StoredRecord run = latest->stored;
    g_autoptr(Text) body = NULL;
    if (!run.store->ops->load_chunk(run.store, &run.address, (ChunkName){CHUNK_RUN, ordinal}, &body, &latest->error))
        return false;
    *missing = body == NULL ? *missing + 1 : 0;
    if (body == NULL)
        return *missing < UNREADABLE_RUNS_MAX;
    run.body = body->data;
    run.size = body->size;
    Document document;
    bool goes_on = begin(&document, &run) && visit(context, &document);
    return end(&document, &latest->error) && goes_on;
}

bool visit_documents(const StoredRecord *stored, const Text *space, uint32_t ordinal, DocumentVisitor visit,
                     void *context, GError **error)
{
    if (stored->revision == 0)
        return true;
    Document latest;
    const Outline *outline = &latest.outline;
    bool goes_on =
        begin(&latest, stored) && is_findable(outline) && (space == NULL || span_equal(outline->space, space));
    int missing = 0;
    for (int64_t run = ordinal == 0 ? INT64_MAX : (int64_t)ordinal + 1; goes_on && latest.error == NULL;) {
        run = run_before(&latest, run);
        goes_on = run >= MAX(ordinal, 1) &&
                  (run == outline->ordinal ? visit(context, &latest)
                                           : visit_earlier_run(&latest, run, &missing, visit, context));
    }
    GError *cause = NULL;
    if (end(&latest, &cause) || query_pass_over_unreadable(&cause))
        return true;
    g_propagate_error(error, cause);
    return false;
}

bool visit_record_document(const Record *record, Store *store, DocumentVisitor visit, void *context, GError **error)
{
    Document document = {.stored = {.store = store, .address = record->write.address},
                         .outline = record_outline(record),
                         .record = record};
    if (is_findable(&document.outline) && record_has_latest_run(record))
        visit(context, &document);
    return end(&document, error);
}

/* The list of schedules: those of timer start events, and then the others, newest first. A cursor is a count of the
 * former, or the key of a hint. */
#include "api/http/listing.h"
#include "api/schedules/internal.h"
#include "bpmn/catalog/timer_schedules.h"
#include "core/body.h"
#include "core/hints.h"
#include "engine/models/catalogs.h"

typedef struct {
    Job job;
    Text *space;
    Catalog *catalog;
    size_t limit;
    size_t first_start; /* The page has these start events. */
    size_t start_count;
    HintKey after;
    Record *catalog_record;
    GPtrArray *records;
    Text *next;
    void (*answer)(void *context, const ScheduleAnswer *answer);
    void *context;
} Page;

static const GArray *start_events(const Page *page)
{
    return catalog_start_events(page->catalog, EVENT_TIMER, NULL);
}

static GArray *find_groups(void *context, Store *store, GError **error)
{
    return query_letters(store, GROUP_SCHEDULES, ((const Page *)context)->space, error);
}

static void read_records(Page *page, Store *store, GError **error)
{
    size_t room = page->limit - page->start_count;
    HintScan scan = {.after = page->after, .until = HINT_KEY_FIRST, .limit = room + 1};
    g_autoptr(GArray) groups = find_groups(page, store, error);
    g_autoptr(GArray) hints =
        groups == NULL ? NULL : query_moving_hints(store, groups, find_groups, page, &scan, error);
    query_prefetch(store, hints, 0, room);
    size_t bytes = 0;
    for (guint i = 0; i < array_size(hints); i++) {
        if (i == room || bytes >= 8 * PAGE_BYTES) {
            page->next = i == 0 ? text_printf("%u", start_events(page)->len)
                                : hint_key_format(&g_array_index(hints, Hint, i - 1).key);
            return;
        }
        Record *record = query_record(store, &g_array_index(hints, Hint, i).key.address, false, error);
        if (record == NULL && !query_pass_over_unreadable(error))
            return;
        if (record == NULL)
            continue;
        bytes += record_weight(record);
        g_ptr_array_add(page->records, record);
    }
}

static void read_page(Job *job, Store *store)
{
    Page *page = (Page *)job;
    InstanceId catalog = catalog_run(page->space);
    if (page->start_count > 0)
        page->catalog_record = query_record(store, &catalog.address, false, &job->error);
    size_t end = page->first_start + page->start_count;
    if (end < start_events(page)->len)
        page->next = text_printf("%zu", end);
    else if (job->error == NULL)
        read_records(page, store, &job->error);
}

/* Zones may be used only on the engine's thread. */
static GString *write_page(const Page *page)
{
    GString *out = g_string_new(NULL);
    begin_list(out);
    for (size_t i = 0; i < page->start_count; i++) {
        g_auto(Schedule) schedule;
        timer_schedule_show(page->catalog_record, page->catalog,
                            &g_array_index(start_events(page), StartEvent, page->first_start + i), &schedule);
        put_schedule(out, page->catalog_record, &schedule, 1);
    }
    for (guint i = 0; i < page->records->len; i++) {
        const Record *record = page->records->pdata[i];
        g_auto(Schedule) schedule;
        if (schedule_load(record, record->key, &schedule))
            put_schedule(out, record, &schedule, 1);
    }
    end_items(out, page->next);
    end_object(out);
    return out;
}

static void send_page(Job *job)
{
    Page *page = (Page *)job;
    page->answer(page->context, &(ScheduleAnswer){.error = job->error,
                                                  .json = job->error == NULL ? write_page(page) : NULL,
                                                  .missing = job->gaps});
    g_clear_error(&job->error);
    text_unref(page->space);
    text_unref(page->next);
    catalog_unref(page->catalog);
    record_free(page->catalog_record);
    g_ptr_array_unref(page->records);
    g_free(page);
}

void schedules_list(const ScheduleQuestion *question)
{
    Catalog *catalog = engine_catalog(question->engine, question->space);
    size_t starts = catalog_start_events(catalog, EVENT_TIMER, NULL)->len;
    const char *cursor = text_string(question->cursor);
    guint64 first = 0;
    HintKey after = HINT_KEY_LAST;
    if (*question->body->error != NULL)
        return;
    if (cursor != NULL && !g_ascii_string_to_unsigned(cursor, 10, 0, G_MAXUINT, &first, NULL)) {
        first = starts;
        if (!hint_key_parse(cursor, &after)) {
            listing_fail_cursor(question->body->error);
            return;
        }
    }
    Page *page = g_new(Page, 1);
    *page = (Page){
        .job = {.run = read_page, .done = send_page, .takes_gaps = true},
        .space = text_ref(question->space),
        .catalog = catalog_ref(catalog),
        .limit = question->limit,
        .first_start = MIN(first, starts),
        .start_count = MIN(starts - MIN(first, starts), question->limit),
        .after = after,
        .records = g_ptr_array_new_with_free_func((GDestroyNotify)record_free),
        .answer = question->answer,
        .context = question->context,
    };
    engine_run(question->engine, &page->job);
}

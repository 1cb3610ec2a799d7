/* GET /v1/search/export. It searches for a page of hits, and writes their lines a block at a time as the client takes
 * them. */
#include "api/http/routes.h"
#include "api/http/search/call.h"
#include "api/http/search/hit_rows.h"
#include "api/http/search/lines.h"

#define PAGE_HITS 2048
#define BLOCK_BYTES (256 * KIB)

static const char *const FORMATS[] = {"jsonl", "csv", NULL};
static const FieldKind CSV_FIELDS[] = {FIELD_ID,    FIELD_WORKFLOW,   FIELD_VERSION,     FIELD_KEY,
                                       FIELD_STATE, FIELD_STARTED_AT, FIELD_FINISHED_AT, FIELD_ERROR,
                                       FIELD_INPUT, FIELD_RESULT,     FIELD_ATTRIBUTES,  FIELD_VARIABLES};

typedef struct {
    SearchCall call;
    HitRows rows;
    GArray *fields;
    bool is_csv;
    GString *block;
    size_t sent;       /* Of the block. */
    bool has_answered; /* From then on the response owns it, and its connection is suspended while a block is made. */
} Export;

static void export_free(void *data)
{
    Export *export = data;
    search_clear(&export->call.search);
    g_array_unref(export->fields);
    g_string_free(export->block, TRUE);
    g_free(export);
}

static void read_hits(SearchCall *call)
{
    Export *export = (Export *)call;
    export->rows.next = 0;
    hit_rows_read(&export->rows);
}

static void search_on(Export *export)
{
    Search *search = &export->call.search;
    Search next;
    search_init(&next, search->space, search->text, search->now, NULL, NULL);
    const Hit *last = &g_array_index(search->hits, Hit, search->hits->len - 1);
    next.has_after = true;
    next.after = (Hit){last->id, text_ref(last->key)};
    next.limit = search->limit;
    next.source = search->source;
    search_clear(search);
    *search = next;
    search_call_run(&export->call, read_hits);
}

static ssize_t give_bytes(void *data, G_GNUC_UNUSED uint64_t position, char *buffer, size_t room)
{
    Export *export = data;
    size_t size = MIN(room, export->block->len - export->sent);
    memcpy(buffer, export->block->str + export->sent, size);
    export->sent += size;
    if (size > 0)
        return (ssize_t)size;
    /* This hangs up without the last chunk, so that the client knows. */
    if (export->call.search.error != NULL)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    if (!hit_rows_are_left(&export->rows) && !export->call.search.has_more)
        return MHD_CONTENT_READER_END_OF_STREAM;
    MHD_suspend_connection(export->call.exchange->connection);
    g_string_truncate(export->block, 0);
    export->sent = 0;
    if (http_is_stopping(export->call.exchange->http))
        fail(&export->call.search.error, PAWL_ERROR_BUSY, "the server is stopping");
    if (hit_rows_are_left(&export->rows) || export->call.search.error != NULL)
        hit_rows_read(&export->rows);
    else
        search_on(export);
    return 0;
}

static void begin_answer(Export *export)
{
    struct MHD_Response *response =
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, 32 * KIB, give_bytes, export, export_free);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
                            export->is_csv ? "text/csv; charset=utf-8" : "application/x-ndjson");
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_DISPOSITION,
                            export->is_csv ? "attachment; filename=\"instances.csv\""
                                           : "attachment; filename=\"instances.jsonl\"");
    MHD_add_response_header(response, MHD_HTTP_HEADER_X_CONTENT_TYPE_OPTIONS, "nosniff");
    MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    export->has_answered = true;
    respond(export->call.exchange, MHD_HTTP_OK, response);
}

/* For whoever finds the file later. */
static void put_failure(Export *export, const GError *error)
{
    g_autofree char *cause = g_strdelimit(g_strdup(error->message), ",;\"\r\n", ' ');
    g_string_append_printf(export->block, EXPORT_FAILURE "%s\n", cause);
}

static void send_block(HitRows *rows)
{
    Export *export = rows->context;
    Exchange *exchange = export->call.exchange;
    Search *search = rows->search;
    if (search->error == NULL && !partitions_are_none(search->gaps))
        partitions_fail(search->gaps, "an export needs all of them", &search->error);
    if (search->error == NULL)
        http_reserve(exchange, export->block->len, &search->error);
    if (export->has_answered) {
        if (search->error != NULL)
            put_failure(export, search->error);
        MHD_resume_connection(exchange->connection);
        http_note_work(exchange->http);
    } else if (search->error == NULL) {
        begin_answer(export);
    } else {
        respond_error(exchange, search->error, NULL);
        export_free(export);
    }
}

static bool put_line(HitRows *rows, const Record *run, Document *document)
{
    Export *export = rows->context;
    (export->is_csv ? line_put_csv : line_put_json)(export->block, export->fields, run, document);
    return export->block->len < BLOCK_BYTES;
}

static bool needs_values(const GArray *fields)
{
    for (guint i = 0; i < fields->len; i++) {
        FieldKind kind = g_array_index(fields, Field, i).kind;
        if (kind == FIELD_INPUT || kind == FIELD_RESULT || kind == FIELD_ATTRIBUTES)
            return true;
    }
    return fields->len == 0;
}

static void begin_csv(Export *export)
{
    bool has_fields = export->fields->len > 0;
    for (size_t i = 0; !has_fields && i < G_N_ELEMENTS(CSV_FIELDS); i++) {
        Field field = field_of(CSV_FIELDS[i]);
        g_array_append_val(export->fields, field);
    }
    line_put_csv_head(export->block, export->fields);
}

void get_export(Exchange *exchange)
{
    g_autoptr(Text) format = query_choice(exchange, "format", FORMATS);
    Export *export = g_new(Export, 1);
    *export = (Export){.fields = query_fields(exchange, "fields", EXPORT_FIELDS_MAX),
                       .is_csv = text_is(format, "csv"),
                       .block = g_string_new(NULL)};
    if (!search_call_init(&export->call, exchange, engine_now(exchange->engine))) {
        export_free(export);
        return;
    }
    if (export->is_csv)
        begin_csv(export);
    export->call.search.limit = PAGE_HITS;
    export->call.search.source = SOURCE_STORE;
    export->rows = (HitRows){.engine = exchange->engine,
                             .search = &export->call.search,
                             .with_values = needs_values(export->fields),
                             .visit = put_line,
                             .done = send_block,
                             .context = export};
    search_call_run(&export->call, read_hits);
}

/* What `pawl backup`, `pawl check` and `pawl discard` ask of a server. They do the rest where they run. */
#include "api/http/entrance/auditing.h"
#include "api/http/routes.h"
#include "api/http/writer.h"
#include "cluster/keeper.h"
#include "engine/damage/damage.h"
#include "engine/peers/inquiries.h"
#include "engine/peers/surveys.h"
#include "engine/peers/view_internal.h"
#include "store/sqlite/sqlite.h"

typedef struct {
    Inquiry inquiry;
    Exchange *exchange;
    int64_t began;
} Read;

static Text *input_question(const char *what, const char *bytes, size_t size, GError **error)
{
    g_autofree char *encoded = g_strndup(bytes, size);
    gsize decoded_size = 0;
    g_autofree guchar *decoded = g_base64_decode(encoded != NULL ? encoded : "", &decoded_size);
    g_autoptr(Text) question = text_new(decoded, decoded_size);
    QuestionKind kind = question_kind(question);
    if (kind != QUESTION_KINDS && kind != QUESTION_DISCARD)
        return g_steal_pointer(&question);
    fail(error, PAWL_ERROR_INVALID, "%s is none that this server knows. Use the `pawl` of its own release", what);
    return NULL;
}

static void answer_read(Inquiry *inquiry)
{
    g_autofree Read *read = (Read *)inquiry;
    g_autoptr(GString) out = g_string_new(NULL);
    pack_array(out, 1 + (size_t)3 * inquiry->answers->len);
    pack_int(out, steady_now() - read->began);
    FOR_EACH_IN (Answer, answer, inquiry->answers) {
        pack_bytes(out, &answer->partitions, sizeof answer->partitions);
        pack_int(out, answer->shard);
        pack_bytes(out, text_string(answer->bytes), text_size(answer->bytes));
    }
    g_autoptr(GError) error = NULL;
    if ((partitions_are_none(inquiry->lost) || partitions_fail(inquiry->lost, inquiry->cause, &error)) &&
        http_check_room(read->exchange, out->len, &error))
        respond_bytes(read->exchange, "application/octet-stream", out->str, out->len, MHD_RESPMEM_MUST_COPY);
    else
        respond_error(read->exchange, error, NULL);
    inquiry_clear(inquiry);
}

static Text *input_ranges(G_GNUC_UNUSED const char *what, const char *bytes, size_t size, G_GNUC_UNUSED GError **error)
{
    return text_new(bytes, size);
}

/* A backup is many reads, of which only the first is worth an entry in the audit log. */
static bool begins_backup(const Text *question)
{
    g_autoptr(GString) first = question_new(QUESTION_RECORDS, 2);
    pack_cursors(first, &(ChangeCursors){{0}});
    pack_int(first, 0);
    return question->size == first->len && memcmp(question->data, first->str, first->len) == 0;
}

void get_store_read(Exchange *exchange)
{
    g_autoptr(Text) question = query_text(exchange, "question", input_question);
    g_autoptr(Text) ranges = query_text(exchange, "partitions", input_ranges);
    PartitionSet partitions = ALL_PARTITIONS;
    if (exchange->error == NULL && question == NULL)
        fail(&exchange->error, PAWL_ERROR_INVALID, "the parameter \"question\" is missing");
    if (exchange->error != NULL || question == NULL ||
        (ranges != NULL && !partitions_parse(ranges->data, &partitions, &exchange->error)))
        return;
    if (begins_backup(question))
        exchange_audit(exchange, "store.backup", exchange->caller);
    Read *read = g_new(Read, 1);
    *read = (Read){{g_steal_pointer(&question), partitions, true, .done = answer_read}, exchange, steady_now()};
    inquiry_begin(exchange->engine, &read->inquiry);
}

typedef struct {
    Exchange *exchange;
    char *url; /* NULL unless the store is SQLite. */
    GPtrArray *faults;
    GError *error;
} Examination;

static void examine(void *data)
{
    Examination *examination = data;
    if (examination->url != NULL)
        sqlite_find_faults(examination->url, examination->faults, &examination->error);
}

static void answer_faults(void *data)
{
    g_autofree Examination *examination = data;
    g_autoptr(GPtrArray) faults = examination->faults;
    g_autoptr(GError) error = examination->error;
    g_free(examination->url);
    if (error != NULL) {
        respond_error(examination->exchange, error, NULL);
        return;
    }
    GString *out = g_string_new(NULL);
    put_object(out, NULL);
    put_array(out, "faults");
    for (guint i = 0; i < faults->len; i++)
        put_string(out, NULL, faults->pdata[i]);
    end_array(out);
    end_object(out);
    respond_json(examination->exchange, MHD_HTTP_OK, out);
}

void get_store_faults(Exchange *exchange)
{
    const Shard *home = cluster_home(exchange->cluster, 0);
    Examination examination = {exchange, home != NULL && !home->is_shared ? g_strdup(home->label) : NULL,
                               .faults = g_ptr_array_new_with_free_func(g_free)};
    http_do_aside(exchange->http, examine, answer_faults, g_memdup2(&examination, sizeof examination));
}

void post_store_discard(Exchange *exchange)
{
    body_require(&exchange->body, "id");
    g_autoptr(Text) text = body_text(&exchange->body, "id", input_key);
    InstanceId id;
    if (exchange->error == NULL && input_id(text->data, text->size, &id, &exchange->error) &&
        access_check_discardable(&id, &exchange->error))
        engine_discard(exchange->engine, &id, respond_done, exchange);
}

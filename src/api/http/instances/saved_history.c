/* GET /v1/instances/ID/replay: a history as the file that SDKs replay. It is read a block at a time, as the client
 * takes them, and has one item on each line. */
#include "api/connection/replay.h"
#include "api/http/instances/views.h"
#include "api/http/routes.h"
#include "base/pack.h"
#include "engine/queries.h"

#define FORMAT 1
#define BLOCK_BYTES MIB

typedef struct {
    Job job;
    Exchange *exchange;
    InstanceId id;
    /* Read once, so that the file is of one moment however far the instance gets meanwhile. */
    Record *run;
    HistoryWalk walk;
    GString *block;
    size_t sent; /* Of the block. */
    bool has_items;
    bool has_answered; /* From then on the response owns it, and its connection is suspended while a block is read. */
} Saving;

static void saving_free(void *data)
{
    Saving *saving = data;
    g_clear_pointer(&saving->run, record_free);
    g_clear_error(&saving->job.error);
    g_string_free(saving->block, TRUE);
    g_free(saving);
}

static void put_field(GString *out, const msgpack_object *field)
{
    int64_t number;
    g_autoptr(Text) text = field->type == MSGPACK_OBJECT_STR ? text_new(field->via.str.ptr, field->via.str.size) : NULL;
    if (unpack_int(field, &number))
        put_int(out, NULL, number);
    else
        put_text(out, NULL, text);
}

static bool add_item(HistoryWalk *walk, const Entry *entry)
{
    Saving *saving = walk->context;
    if (saving->block->len >= BLOCK_BYTES)
        return false;
    g_autoptr(GString) packed = g_string_new(NULL);
    pack_replay_item(packed, entry, saving->run->key);
    g_auto(Unpacker) unpacker;
    unpacker_init(&unpacker, packed->str, packed->len);
    msgpack_object item;
    if (!unpacker_has_more(&unpacker) || !unpacker_next(&unpacker, &item))
        return true;
    g_string_append(saving->block, saving->has_items ? ",\n[" : "\n[");
    for (size_t i = 0; i < item.via.array.size; i++)
        put_field(saving->block, &item.via.array.ptr[i]);
    end_array(saving->block);
    saving->has_items = true;
    return true;
}

static bool begin_file(Saving *saving, Store *store, GError **error)
{
    const Record *run = saving->run = query_run(store, saving->exchange->space, &saving->id, error);
    if (run == NULL)
        return false;
    if (run->kind != RECORD_WORKFLOW || run->run.definition != NULL)
        return fail(error, PAWL_ERROR_INVALID, "%s is %s, so it has no workflow code to replay",
                    id_format(&saving->id).text,
                    run->kind != RECORD_WORKFLOW ? "a task" : "an instance of a BPMN model");
    put_object(saving->block, NULL);
    put_int(saving->block, "format", FORMAT);
    put_id(saving->block, "id", &saving->id);
    put_text(saving->block, "workflow", run->workflow);
    put_text(saving->block, "version", run->run.version);
    put_text(saving->block, "key", run->key);
    put_string(saving->block, "state", state_name(record_state(run)));
    put_array(saving->block, "items");
    return true;
}

static void read_block(Job *job, Store *store)
{
    Saving *saving = (Saving *)job;
    saving->walk.has_stopped = false;
    if ((saving->run != NULL || begin_file(saving, store, &job->error)) &&
        query_run_history(store, saving->run, &saving->walk, &job->error) && !saving->walk.has_stopped)
        g_string_append(saving->block, "\n]}\n");
}

static ssize_t give_bytes(void *data, G_GNUC_UNUSED uint64_t position, char *buffer, size_t room)
{
    Saving *saving = data;
    size_t size = MIN(room, saving->block->len - saving->sent);
    memcpy(buffer, saving->block->str + saving->sent, size);
    saving->sent += size;
    if (size > 0)
        return (ssize_t)size;
    if (saving->job.error == NULL && !saving->walk.has_stopped)
        return MHD_CONTENT_READER_END_OF_STREAM;
    /* This hangs up without the last chunk, so that the client knows. */
    if (saving->job.error != NULL || http_is_stopping(saving->exchange->http))
        return MHD_CONTENT_READER_END_WITH_ERROR;
    MHD_suspend_connection(saving->exchange->connection);
    g_string_truncate(saving->block, 0);
    saving->sent = 0;
    engine_run(saving->exchange->engine, &saving->job);
    return 0;
}

static void begin_answer(Saving *saving)
{
    struct MHD_Response *response =
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, 32 * KIB, give_bytes, saving, saving_free);
    g_autofree char *disposition = g_strdup_printf("attachment; filename=\"%s.json\"", id_format(&saving->id).text);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "application/json");
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_DISPOSITION, disposition);
    MHD_add_response_header(response, MHD_HTTP_HEADER_X_CONTENT_TYPE_OPTIONS, "nosniff");
    MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    saving->has_answered = true;
    respond(saving->exchange, MHD_HTTP_OK, response);
}

static void send_block(Job *job)
{
    Saving *saving = (Saving *)job;
    Exchange *exchange = saving->exchange;
    if (job->error == NULL)
        http_reserve(exchange, saving->block->len, &job->error);
    if (saving->has_answered) {
        MHD_resume_connection(exchange->connection);
        http_note_work(exchange->http);
    } else if (job->error == NULL) {
        begin_answer(saving);
    } else {
        respond_error(exchange, job->error, NULL);
        saving_free(saving);
    }
}

void get_saved_history(Exchange *exchange)
{
    InstanceId id;
    if (exchange->error != NULL || !input_id(exchange->id, strlen(exchange->id), &id, &exchange->error))
        return;
    Saving *saving = g_new(Saving, 1);
    *saving = (Saving){.job = {.run = read_block, .done = send_block},
                       .exchange = exchange,
                       .id = id,
                       .walk = {.visit = add_item, .context = saving},
                       .block = g_string_new(NULL)};
    engine_run(exchange->engine, &saving->job);
}

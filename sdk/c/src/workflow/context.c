/* What a workflow's function may call that is no step: its errors, its ending and its stable values. */
#include "base/limits.h"
#include "errors.h"
#include "values/encoding.h"
#include "workflow/execution.h"

#define LONG_HISTORY_STEPS 2000
#define LONG_HISTORY_BYTES (4 * MIB)
#define DIGEST_BYTES 32

const pawl_error *pawl_pending(const pawl_workflow *workflow)
{
    static const pawl_error STOPPED = {
        .kind = PAWL_STOPPED,
        .code = "stopped",
        .message = "The agent is dropping this function, which must return",
    };
    return workflow->is_stopped ? &STOPPED : workflow->pending;
}

const pawl_error *pawl_catch(pawl_workflow *workflow)
{
    if (workflow->is_stopped || workflow->pending == NULL)
        return pawl_pending(workflow);
    pawl_error_free(workflow->caught);
    workflow->caught = g_steal_pointer(&workflow->pending);
    return workflow->caught;
}

json_t *pawl_rethrow(pawl_workflow *workflow)
{
    if (workflow->caught == NULL)
        invalid(&workflow->pending, "pawl_rethrow() was called, but no error had been caught");
    else
        give_error(&workflow->pending, error_copy(workflow->caught));
    return NULL;
}

json_t *pawl_reject(pawl_workflow *workflow, const char *code, json_t *data, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    give_error(&workflow->pending, error_business(code, data, format, arguments));
    va_end(arguments);
    return NULL;
}

json_t *pawl_raise(pawl_workflow *workflow, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    execution_fail(workflow, format_message(format, arguments), NULL);
    va_end(arguments);
    return NULL;
}

json_t *pawl_continue_as_new(pawl_workflow *workflow, json_t *input)
{
    if (execution_may_act(workflow, input)) {
        text_unref(workflow->next_input);
        workflow->continues = encode(input, (Subject){"the next input", workflow->version->name}, &workflow->next_input,
                                     &workflow->pending);
    }
    return NULL;
}

void *pawl_alloc(pawl_workflow *workflow, size_t size)
{
    void *block = g_malloc0(size);
    workflow->memory = g_slist_prepend(workflow->memory, g_bytes_new_take(block, size));
    return block;
}

bool execution_owns(const pawl_workflow *workflow, const void *pointer)
{
    for (const GSList *link = workflow->memory; link != NULL; link = link->next) {
        size_t size = 0;
        uintptr_t start = (uintptr_t)g_bytes_get_data(link->data, &size);
        if ((uintptr_t)pointer - start < size)
            return true;
    }
    return false;
}

int64_t pawl_now(const pawl_workflow *workflow)
{
    return workflow->clock;
}

/* The SHA-256 of the instance's seed and a count. Histories depend on this never changing. */
static void draw(pawl_workflow *workflow, uint8_t bytes[DIGEST_BYTES])
{
    uint64_t count = GUINT64_TO_BE(workflow->random_count);
    workflow->random_count++;
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)text_string(workflow->start.seed), text_size(workflow->start.seed));
    g_checksum_update(checksum, (const guchar *)&count, sizeof count);
    g_checksum_get_digest(checksum, bytes, &(gsize){DIGEST_BYTES});
}

double pawl_random(pawl_workflow *workflow)
{
    uint8_t bytes[DIGEST_BYTES];
    uint64_t bits;
    draw(workflow, bytes);
    memcpy(&bits, bytes, sizeof bits);
    return (double)(GUINT64_FROM_BE(bits) >> 11) * 0x1p-53;
}

void pawl_uuid(pawl_workflow *workflow, char uuid[PAWL_UUID_SIZE])
{
    uint8_t bytes[DIGEST_BYTES];
    draw(workflow, bytes);
    bytes[6] = (bytes[6] & 0x0f) | 0x40;
    bytes[8] = (bytes[8] & 0x3f) | 0x80;
    for (size_t i = 0, size = 0; i < 16; i++)
        size += g_snprintf(uuid + size, PAWL_UUID_SIZE - size, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "",
                           bytes[i]);
}

const char *pawl_workflow_id(const pawl_workflow *workflow)
{
    return workflow->id->data;
}

const char *pawl_workflow_key(const pawl_workflow *workflow)
{
    return text_string(workflow->start.key);
}

void *pawl_workflow_data(const pawl_workflow *workflow)
{
    return workflow->definition->data;
}

bool pawl_history_is_long(const pawl_workflow *workflow)
{
    return workflow->next_step > LONG_HISTORY_STEPS ||
           (workflow->next_step > 1 && workflow->weight >= LONG_HISTORY_BYTES);
}

void pawl_set_attributes(pawl_workflow *workflow, json_t *changes)
{
    json_auto_t *given = changes;
    if (!json_is_object(given))
        invalid(&workflow->pending, "Attributes must be a JSON object");
    else if (workflow->turn == NULL)
        invalid(&workflow->pending, "A query or a check cannot set attributes");
    if (pawl_pending(workflow) != NULL)
        return;
    if (workflow->attributes == NULL)
        workflow->attributes = json_object();
    if (json_object_update_new(workflow->attributes, json_deep_copy(given)) != 0)
        invalid(&workflow->pending, "Attributes must not contain themselves");
}

void pawl_log(pawl_workflow *workflow, const char *format, ...)
{
    if (workflow->is_stopped || workflow->turn == NULL || workflow->turn->commands.out == NULL)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = format_message(format, arguments);
    va_end(arguments);
    workflow->definition->runtime->log(line);
}

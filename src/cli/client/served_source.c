#include "cli/client/served_source.h"

#include "cli/failure.h"
#include "cli/json.h"

static bool append(const char *bytes, size_t size, void *answer)
{
    g_string_append_len(answer, bytes, (gssize)size);
    return true;
}

static bool ask(Source *source, Inquiry *inquiry, GError **error)
{
    if (partitions_are_none(inquiry->wanted))
        return true;
    g_autofree char *question = g_base64_encode((const guchar *)inquiry->question->data, inquiry->question->size);
    g_autofree char *ranges = partitions_text(inquiry->wanted);
    g_autoptr(GString) target = g_string_new("/v1/store/read");
    query_add(target, "question", question);
    query_add(target, "partitions", ranges);
    g_autoptr(GString) packed = g_string_new(NULL);
    if (!remote_download(((ServedSource *)source)->remote, target->str, append, packed, error))
        return false;
    g_auto(Unpacker) unpacker;
    unpacker_init(&unpacker, packed->str, packed->len);
    msgpack_object whole = {0};
    bool is_bad = !unpacker_next(&unpacker, &whole);
    Reading fields = reading_of(&whole, &is_bad);
    source->took = take_int(&fields);
    PartitionSet lacking = inquiry->wanted;
    while (!is_bad && fields.left > 0) {
        Answer answer = {.kind = ANSWER_GIVEN};
        take_fixed(&fields, &answer.partitions, sizeof answer.partitions);
        answer.shard = take_int(&fields);
        msgpack_object_bin rows = take_bytes(&fields);
        answer.bytes = text_new(rows.ptr, rows.size);
        g_array_append_val(inquiry->answers, answer);
        lacking = partitions_without(lacking, answer.partitions);
    }
    return (!is_bad && partitions_are_none(lacking)) ||
           command_failure(error, "the server did not answer as Pawl does");
}

static bool find_faults(Source *source, GPtrArray *faults, GError **error)
{
    Fragment answer;
    if (!remote_get(((ServedSource *)source)->remote, "/v1/store/faults", &answer, error))
        return false;
    for (;;) {
        g_autofree char *path = g_strdup_printf("faults.%u", faults->len);
        char *fault = fragment_text(answer, path);
        if (fault == NULL)
            return true;
        g_ptr_array_add(faults, fault);
    }
}

ServedSource served_source(Remote *remote)
{
    remote_be_patient(remote);
    return (ServedSource){{.ask = ask, .find_faults = find_faults}, remote};
}

#include "engine/notes.h"

#include "base/error.h"
#include "core/hints.h"
#include "engine/queries.h"

Address note_address(const Text *space, const char *topic, const Text *name)
{
    /* No command id of a user's has the separator. */
    g_autoptr(Text) subject = text_from(topic);
    g_autoptr(Text) id = GROUP(GROUP_NOTES, subject, name);
    g_autoptr(Text) home = GROUP(GROUP_NOTES, subject, NULL);
    Address address = address_of_command(space, id);
    address.bytes[0] = address_of_command(space, home).bytes[0];
    return address;
}

static bool make_value(Request *request, const Record *record, GError **error)
{
    NoteChange *change = (NoteChange *)request;
    text_unref(request->command.value);
    request->command.value = change->change(change, record->run.input, error);
    return *error == NULL &&
           (text_size(request->command.value) <= INLINE_BYTES_MAX ||
            fail(error, PAWL_ERROR_TOO_LARGE, "these settings would take more than %zu KiB", INLINE_BYTES_MAX / KIB));
}

static void finish_change(Request *request)
{
    NoteChange *change = (NoteChange *)request;
    g_autoptr(GError) error = g_steal_pointer(&request->verdict.error);
    request_clear(request);
    change->done(change, error);
}

void note_change(Engine *engine, const Text *space, const char *topic, const Text *name, NoteChange *change)
{
    change->request = (Request){
        .command = {.kind = COMMAND_NOTE,
                    .record_kind = RECORD_NOTE,
                    .space = text_ref((Text *)space),
                    .workflow = text_from(topic),
                    .key = text_ref((Text *)name),
                    .target.address = note_address(space, topic, name)},
        .may_repeat = true,
        .vet = make_value,
        .done = finish_change,
    };
    engine_submit(engine, &change->request);
}

bool query_note(Store *store, const Text *space, const char *topic, const Text *name, Text **value, GError **error)
{
    Address address = note_address(space, topic, name);
    g_autoptr(Record) record = query_record(store, &address, false, error);
    *value = record == NULL ? NULL : text_ref(record->run.input);
    return record != NULL;
}

static void note_clear(void *data)
{
    Note *note = data;
    text_unref(note->space);
    text_unref(note->name);
    text_unref(note->value);
}

GArray *query_notes(Store *store, const Text *space, const char *topic, GError **error)
{
    g_autoptr(Text) subject = text_from(topic);
    g_autoptr(GArray) groups = query_groups(store, GROUP_NOTES, (const Text *[]){subject, space}, 2, error);
    HintScan scan = {.after = HINT_KEY_FIRST, .until = HINT_KEY_LAST, .limit = INT32_MAX};
    g_autoptr(GArray) hints = groups == NULL ? NULL : query_hints_of_each(store, groups, &scan, error);
    if (hints == NULL)
        return NULL;
    g_autoptr(GArray) notes = g_array_new(FALSE, FALSE, sizeof(Note));
    g_array_set_clear_func(notes, note_clear);
    query_prefetch(store, hints, 0, hints->len);
    FOR_EACH_IN (Hint, hint, hints) {
        g_autoptr(Record) record = query_record(store, &hint->key.address, false, error);
        if (record == NULL && !query_pass_over_unreadable(error))
            return NULL;
        if (record == NULL || record->run.input == NULL)
            continue;
        Note note = {hint->key.address, text_ref(record->space), text_ref(record->key), text_ref(record->run.input)};
        g_array_append_val(notes, note);
    }
    return g_steal_pointer(&notes);
}

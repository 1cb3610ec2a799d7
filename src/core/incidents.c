/* Incidents: a step that cannot go on until someone retries it. */
#include "core/rules.h"

#include <string.h>

#define SIGNATURE_BYTES_MAX 200

static bool is_word_byte(char byte)
{
    return g_ascii_isalnum(byte) || (byte != '\0' && strchr("-_.@+", byte) != NULL);
}

/* A number, an address or an id. A random id may have no digit, but then it is hexadecimal or has many capitals. */
static bool is_particular(const char *word, size_t size)
{
    size_t hexadecimal = 0;
    size_t capitals = 0;
    size_t small = 0;
    for (size_t i = 0; i < size; i++) {
        if (g_ascii_isdigit(word[i]) || word[i] == '@')
            return true;
        hexadecimal += g_ascii_isxdigit(word[i]) != 0;
        capitals += g_ascii_isupper(word[i]) != 0;
        small += g_ascii_islower(word[i]) != 0;
    }
    return (hexadecimal >= 6 && hexadecimal == capitals + small) || (size >= 12 && small > 0 && capitals * 4 > size);
}

Text *incident_signature(const Text *message)
{
    g_autoptr(GString) signature = g_string_new(NULL);
    for (const char *next = message->data; *next != '\0' && *next != '\n' && signature->len < SIGNATURE_BYTES_MAX;) {
        const char *end = next;
        while (is_word_byte(*end))
            end++;
        bool varies = is_particular(next, (size_t)(end - next));
        if (end == next)
            end = g_utf8_next_char(next);
        if (varies)
            g_string_append_c(signature, '#');
        else if (!g_ascii_iscntrl(*next))
            g_string_append_len(signature, next, MIN(end - next, SIGNATURE_BYTES_MAX));
        next = end;
    }
    return text_new(signature->str, signature->len);
}

void raise_incident(Stepping *stepping, const Step *step, const char *kind, Incident incident)
{
    g_autoptr(Text) kind_text = text_from(kind);
    g_autoptr(Text) signature = incident_signature(incident.message);
    incident.kind = kind_text;
    incident.signature = signature;
    if (step == NULL)
        EMIT(stepping, ENTRY_INCIDENT_RAISED, .agent = stepping->command->agent, .incident = incident);
    else
        EMIT(stepping, ENTRY_INCIDENT_RAISED, .step = step->number, .name = step->name, .agent = step->agent,
             .incident = incident);
}

bool is_incident_by(const Step *step, int64_t time)
{
    return step != NULL && step->phase == PHASE_STUCK && (time == 0 || step->since <= time);
}

static bool retry(Stepping *stepping, const Step *step)
{
    if (!is_incident_by(step, stepping->command->not_after))
        return false;
    EMIT(stepping, ENTRY_INCIDENT_RETRIED, .step = step->number, .name = step->name, .value = stepping->command->value);
    return true;
}

bool rule_retry(Stepping *stepping)
{
    const Record *record = stepping->record;
    if (stepping->command->value != NULL && stepping->command->step <= 0)
        return fail(stepping->error, PAWL_ERROR_INVALID, "a corrected input needs the step of the task that it is for");
    bool has_retried = false;
    if (targets_open_run(stepping) && stepping->command->step != ALL_STEPS) {
        has_retried = retry(stepping, record_step(record, stepping->command->step));
    } else if (targets_open_run(stepping)) {
        /* First, because retrying the code takes its step out of the tree. */
        has_retried = retry(stepping, record_step(record, 0));
        FOR_EACH_NODE (node, record->steps)
            has_retried = retry(stepping, g_tree_node_value(node)) || has_retried;
    }
    return has_retried || fail(stepping->error, PAWL_ERROR_NO_INCIDENT, "there is no incident to retry");
}

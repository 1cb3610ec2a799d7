#include "agent/rehearser.h"

#include "agent/catalog.h"
#include "agent/fetcher.h"
#include "workflow/replay.h"

typedef struct Rehearsal Rehearsal;

typedef struct {
    Rehearsal *rehearsal;
    const Definition *definition;
    Text *id;
    Text *version;
    const char *kind; /* Of the incident that it would raise, or NULL. */
    char *message;
} Candidate;

struct Rehearsal {
    pawl_agent *agent;
    int64_t number;
    size_t count;
    size_t left;
    Candidate candidates[];
};

static void answer_if_last(Rehearsal *rehearsal)
{
    if (--rehearsal->left > 0)
        return;
    GString *out = connection_post(rehearsal->agent->connection, "rehearsed", 2);
    pack_int(out, rehearsal->number);
    pack_array(out, rehearsal->count);
    for (size_t i = 0; i < rehearsal->count; i++) {
        Candidate *candidate = &rehearsal->candidates[i];
        if (candidate->kind == NULL) {
            pack_nil(out);
        } else {
            pack_array(out, 2);
            pack_string(out, candidate->kind);
            pack_string(out, candidate->message);
        }
        text_unref(candidate->id);
        text_unref(candidate->version);
        g_free(candidate->message);
    }
    g_free(rehearsal);
}

static void on_history(void *data, const GArray *items, const pawl_error *error)
{
    Candidate *candidate = data;
    if (error != NULL || candidate->definition == NULL) {
        candidate->kind = "WorkflowError";
        candidate->message = g_strdup(error != NULL ? error->message : "The workflow is not defined in this process");
    } else {
        g_autoptr(GPtrArray) outcomes = g_ptr_array_new();
        Replay replayed = replay(&(History){candidate->definition, candidate->id, candidate->version, items}, outcomes);
        catch_up(replayed.workflow, outcomes);
        candidate->kind = failure_kind(&replayed.workflow->failure);
        candidate->message = g_strdup(replayed.workflow->failure.message);
        execution_free(replayed.workflow);
        g_free(replayed.note);
    }
    answer_if_last(candidate->rehearsal);
}

void rehearse(pawl_agent *agent, const msgpack_object *message)
{
    size_t count = field_count(field(message, 2));
    Rehearsal *rehearsal = g_malloc(sizeof *rehearsal + count * sizeof(Candidate));
    *rehearsal = (Rehearsal){.agent = agent, .number = field_int(message, 1), .count = count, .left = count + 1};
    for (size_t i = 0; i < count; i++) {
        const msgpack_object *named = field(field(message, 2), i);
        Candidate *candidate = &rehearsal->candidates[i];
        *candidate = (Candidate){
            .rehearsal = rehearsal,
            .definition = catalog_find(agent->catalog.workflows, field(named, 1)),
            .id = field_text(named, 0),
            .version = field_text(named, 2),
        };
        fetcher_fetch(agent->fetcher, candidate->id, on_history, candidate);
    }
    answer_if_last(rehearsal);
}

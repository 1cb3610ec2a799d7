/* Workflow code that brings its agent down would do so to every agent, for ever, and stall all that is offered with it.
 * So turns that were open on agents that died are offered one at a time, and one that goes on dying gets an incident.
 */
#include "engine/work/worker_internal.h"

#define LOSSES_TO_SUSPECT 2
#define TURN_LOSSES_MAX 6
/* A suspect that takes longer than this no longer has its agent to itself. */
#define SOLITUDE_MAX (10 * SECOND)

typedef struct {
    HintKey key;
    uint64_t worker; /* That it was last offered to, or 0 once that is gone. */
    int64_t offered_at;
    int losses;
} OpenTurn;

static OpenTurn *find_turn(const Engine *engine, const HintKey *key)
{
    OpenTurn *turn = g_hash_table_lookup(engine->open_turns, &key->address);
    return turn != NULL && hint_key_compare(&turn->key, key) == 0 ? turn : NULL;
}

void suspects_note_offer(Worker *worker, const HintKey *key)
{
    OpenTurn *turn = find_turn(worker->engine, key);
    if (turn == NULL) {
        turn = g_new(OpenTurn, 1);
        *turn = (OpenTurn){.key = *key};
        g_hash_table_replace(worker->engine->open_turns, &turn->key.address, turn);
    }
    turn->worker = worker->id;
    if (turn->losses >= LOSSES_TO_SUSPECT) {
        turn->offered_at = engine_steady(worker->engine);
        worker->suspect = *key;
    }
}

void suspects_forget(Engine *engine, const HintKey *key)
{
    if (find_turn(engine, key) != NULL)
        g_hash_table_remove(engine->open_turns, &key->address);
}

bool suspects_occupy(const Worker *worker)
{
    const OpenTurn *turn = worker->suspect.order == 0 ? NULL : find_turn(worker->engine, &worker->suspect);
    return turn != NULL && turn->worker == worker->id &&
           engine_steady(worker->engine) < turn->offered_at + SOLITUDE_MAX;
}

static void convict(const Worker *worker, const OpenTurn *turn)
{
    engine_insist(worker->engine,
                  (Command){
                      .kind = COMMAND_RAISE,
                      .target.address = turn->key.address,
                      .decision.position = turn->key.item,
                      .agent = text_ref(worker->name),
                      .agent_name = text_ref(worker->label),
                      .build = text_ref(worker->build),
                      .incident.kind = text_from("WorkflowError"),
                      .incident.message = text_printf(
                          "The agent stopped %d times in a row while it ran this workflow's code. Look for an "
                          "endless loop, a call that ends the process, or too much memory.",
                          turn->losses),
                  });
}

void suspects_note_closed(const Worker *worker)
{
    if (worker->versions->len == 0 || worker->is_draining || worker->engine->is_stopping)
        return;
    GHashTableIter iterator;
    OpenTurn *turn;
    g_hash_table_iter_init(&iterator, worker->engine->open_turns);
    while (g_hash_table_iter_next(&iterator, NULL, (void **)&turn)) {
        if (turn->worker != worker->id)
            continue;
        turn->worker = 0;
        if (++turn->losses >= TURN_LOSSES_MAX)
            convict(worker, turn);
    }
}

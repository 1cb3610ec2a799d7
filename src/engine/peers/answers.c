/* A holder's side of an inquiry. Each lane answers for itself, so that one that hangs holds up no other. While it works
 * on one batch of questions, the next one fills. */
#include "engine/internal.h"
#include "engine/peers/inquiries.h"
#include "engine/peers/questions.h"

/* Commits wait for a batch, so it ends after this long and leaves the rest to the next. */
#define BATCH_MICROSECONDS 10000
/* A lane whose oldest question has waited this long is behind. Its askers are about to give up and ask again, so in
 * their order it would never answer one in time. It then takes the newest first, and longer batches. */
#define BEHIND_AFTER SECOND
#define BATCH_MICROSECONDS_BEHIND 250000

typedef struct {
    NodeId asker;
    int64_t number;
    Text *question;
    PartitionSet partitions;
    int64_t came_at;
    Text *rows;
    GError *error;
} Asking;

typedef struct {
    Job job;
    Lane *lane;
    GQueue askings;
    bool is_behind;
} Batch;

void answers_reply(Engine *engine, NodeId asker, int64_t number, const Answer *answer)
{
    Peer *peer = peer_find(engine, asker);
    if (partitions_are_none(answer->partitions))
        return;
    if (asker == NODE_HERE) {
        inquiries_note(engine, NODE_HERE, number, answer);
    } else if (peer != NULL) {
        GString *out = peer_begin(peer, PEER_ANSWER, 5);
        pack_int(out, number);
        pack_int(out, answer->kind);
        pack_bytes(out, &answer->partitions, sizeof answer->partitions);
        pack_int(out, answer->shard);
        pack_bytes(out, answer->bytes == NULL ? "" : answer->bytes->data, text_size(answer->bytes));
    }
}

static void asking_free(Asking *asking)
{
    text_unref(asking->question);
    text_unref(asking->rows);
    g_clear_error(&asking->error);
    g_free(asking);
}

static void run_batch(Job *job, Store *store)
{
    Batch *batch = (Batch *)job;
    int64_t end = g_get_monotonic_time() + (batch->is_behind ? BATCH_MICROSECONDS_BEHIND : BATCH_MICROSECONDS);
    for (const GList *link = batch->is_behind ? batch->askings.tail : batch->askings.head; link != NULL;
         link = batch->is_behind ? link->prev : link->next) {
        Asking *asking = link->data;
        g_autoptr(GString) rows = g_string_new(NULL);
        store->focus = asking->partitions;
        if (question_answer(asking->question, store, rows, &asking->error))
            asking->rows = text_new(rows->str, rows->len);
        if (g_get_monotonic_time() >= end)
            break;
    }
    /* Afterwards, because what it has read is sound only if no other node had taken over by then. */
    if (store->is_shared)
        store->ops->commit(store, NULL, 0, &job->error);
}

static void start_batch(Lane *lane);

static void finish_batch(Job *job)
{
    Batch *batch = (Batch *)job;
    Lane *lane = batch->lane;
    /* While the store fails, each of the others would only wait for the same end. */
    for (GList *link = batch->askings.tail, *earlier; link != NULL && job->error == NULL; link = earlier) {
        const Asking *asking = link->data;
        earlier = link->prev;
        if (asking->rows == NULL && asking->error == NULL) {
            g_queue_unlink(&batch->askings, link);
            g_queue_push_head_link(&lane->askings, link);
        }
    }
    for (Asking *asking; (asking = g_queue_pop_head(&batch->askings)) != NULL; asking_free(asking)) {
        const GError *error = asking->error != NULL ? asking->error : job->error;
        g_autoptr(Text) bytes = error != NULL ? text_from(error->message) : text_ref(asking->rows);
        answers_reply(lane->engine, asking->asker, asking->number,
                      &(Answer){error != NULL ? ANSWER_FAILED : ANSWER_GIVEN, asking->partitions, lane->shard, bytes});
    }
    g_clear_error(&job->error);
    g_free(batch);
    lane->is_answering = false;
    start_batch(lane);
}

static void start_batch(Lane *lane)
{
    if (lane->is_answering || lane->askings.length == 0)
        return;
    Batch *batch = g_new(Batch, 1);
    *batch = (Batch){.job = {.run = run_batch, .done = finish_batch}, .lane = lane};
    lane->is_answering = true;
    int64_t now = engine_steady(lane->engine);
    batch->is_behind = now - ((const Asking *)lane->askings.head->data)->came_at >= BEHIND_AFTER;
    for (Asking *asking; (asking = g_queue_pop_head(&lane->askings)) != NULL;) {
        PartitionSet gone = partitions_without(asking->partitions, lane_served(lane));
        asking->partitions = partitions_without(asking->partitions, gone);
        answers_reply(lane->engine, asking->asker, asking->number,
                      &(Answer){.kind = ANSWER_ELSEWHERE, .partitions = gone});
        if (partitions_are_none(asking->partitions) || now - asking->came_at >= ANSWER_WAIT_MAX)
            asking_free(asking);
        else
            g_queue_push_tail(&batch->askings, asking);
    }
    lane_run(lane, &batch->job);
}

void answers_begin(Engine *engine, NodeId asker, int64_t number, Text *question, PartitionSet partitions, bool is_study)
{
    FOR_EACH_LANE (lane, engine) {
        Asking asking = {asker, number, question, .partitions = partitions_shared(partitions, lane_served(lane)),
                         .came_at = engine_steady(engine)};
        if (partitions_are_none(asking.partitions))
            continue;
        partitions = partitions_without(partitions, asking.partitions);
        if (is_study) {
            studies_begin(lane, asker, number, question, asking.partitions);
            continue;
        }
        if (question_kind(question) == QUESTION_RECORDS)
            followers_note_backup(lane);
        text_ref(question);
        g_queue_push_tail(&lane->askings, g_memdup2(&asking, sizeof asking));
        start_batch(lane);
    }
    answers_reply(engine, asker, number, &(Answer){.kind = ANSWER_ELSEWHERE, .partitions = partitions});
}

void receive_question(Peer *peer, Reading *fields)
{
    int64_t number = take_int(fields);
    PartitionSet partitions;
    take_fixed(fields, &partitions, sizeof partitions);
    msgpack_object_bin bytes = take_bytes(fields);
    g_autoptr(Text) question = text_new(bytes.ptr, bytes.size);
    /* An earlier release neither sends this nor reads it, and refuses a study as a question that it does not know. */
    bool is_study = fields->left > 0 && take_int(fields) != 0 && peer->engine->study_ops != NULL;
    if (!*fields->is_bad)
        answers_begin(peer->engine, peer->id, number, question, partitions, is_study);
}

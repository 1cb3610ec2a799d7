/* Takes the place of src/engine/peers/readers.c, with fibers for its threads. */
#include "engine/internal.h"
#include "engine/peers/view.h"
#include "node.h"
#include "workflow/fiber.h"

struct Readers {
    GQueue calls; /* Of Reader: those that have a question, or have ended. */
    size_t unfinished;
};

typedef struct {
    Inquiry inquiry;
    Engine *engine;
    Job *job;
    Fiber *fiber; /* NULL once the job has run. */
} Reader;

static Fibers fibers = {.stack_size = MIB};

static void advance(void *data)
{
    Reader *reader = data;
    if (!fiber_resume(reader->fiber))
        fiber_free(&fibers, g_steal_pointer(&reader->fiber));
    g_queue_push_tail(&reader->engine->readers->calls, reader);
}

static void resume(Inquiry *inquiry)
{
    Reader *reader = (Reader *)inquiry;
    node_work_after(reader->engine->host.context, roll(2), advance, reader);
}

static void inquire(void *context, Inquiry *inquiry)
{
    Reader *reader = context;
    reader->inquiry = *inquiry;
    reader->inquiry.done = resume;
    fiber_yield(reader->fiber);
    *inquiry = reader->inquiry;
}

static void work(void *reader)
{
    run_with_view(((Reader *)reader)->job, inquire, reader);
}

void readers_init(Engine *engine)
{
    engine->readers = g_new0(Readers, 1);
}

void readers_clear(Engine *engine)
{
    g_free(engine->readers);
}

void readers_post(Engine *engine, Job *job)
{
    Reader *reader = g_memdup2(&(Reader){.engine = engine, .job = job}, sizeof *reader);
    reader->fiber = fiber_new(&fibers, work, reader);
    engine->readers->unfinished++;
    resume(&reader->inquiry);
}

bool readers_collect(Engine *engine)
{
    bool has_any = engine->readers->calls.length > 0;
    for (Reader *reader; (reader = g_queue_pop_head(&engine->readers->calls)) != NULL;) {
        if (reader->fiber != NULL) {
            inquiry_begin(engine, &reader->inquiry);
            continue;
        }
        engine->readers->unfinished--;
        reader->job->done(reader->job);
        g_free(reader);
    }
    return has_any;
}

bool readers_are_idle(const Engine *engine)
{
    return engine->readers->unfinished == 0;
}

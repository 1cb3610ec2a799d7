#include "backup/source.h"

typedef struct {
    Job job;
    bool (*use)(void *data, Store *view, GError **error);
    void *data;
} Use;

static void answer_clear(void *answer)
{
    text_unref(((Answer *)answer)->bytes);
}

static void inquire(void *context, Inquiry *inquiry)
{
    Source *source = context;
    inquiry->answers = g_array_new(FALSE, FALSE, sizeof(Answer));
    g_array_set_clear_func(inquiry->answers, answer_clear);
    g_clear_error(&source->error);
    if (source->ask(source, inquiry, &source->error))
        return;
    inquiry->lost = inquiry->wanted;
    inquiry->cause = g_strdup(source->error->message);
}

static void run_use(Job *job, Store *view)
{
    ((Use *)job)->use(((Use *)job)->data, view, &job->error);
}

bool source_read(Source *source, bool (*use)(void *data, Store *view, GError **error), void *data, GError **error)
{
    Use job = {{.run = run_use}, use, data};
    run_with_view(&job.job, inquire, source);
    g_autoptr(GError) cause = g_steal_pointer(&source->error);
    g_autoptr(GError) effect = job.job.error;
    if (effect != NULL)
        g_propagate_error(error, g_error_copy(cause != NULL ? cause : effect));
    return effect == NULL;
}

#include "agent/attempt.h"

#include "errors.h"
#include "values/encoding.h"

pawl_task *attempt_new(const TaskDefinition *definition, const msgpack_object *message)
{
    pawl_task *task = g_new(pawl_task, 1);
    *task = (pawl_task){
        .held_link.data = task,
        .pool_link.data = task,
        .definition = definition,
        .id = field_text(message, 1),
        .step = field_int(message, 2),
        .attempt = (int)field_int(message, 3),
        .input = field_text(message, 5),
        .failures = (int)field_int(message, 6),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .was_aborted = PTHREAD_COND_INITIALIZER,
        .retry = RETRY_BY_OPTIONS,
    };
    return task;
}

void attempt_free(pawl_task *task)
{
    text_unref(task->id);
    text_unref(task->input);
    text_unref(task->value);
    pawl_error_free(task->error);
    g_free(task->key);
    g_free(task);
}

void attempt_spoil(pawl_task *task, const char *message)
{
    text_unref(task->value);
    task->value = text_from(message);
    task->end = ATTEMPT_FAILED;
    task->retry = RETRY_NEVER;
}

void attempt_run(void *data)
{
    pawl_task *task = data;
    if (task->definition == NULL || pawl_task_aborted(task) != NULL)
        return;
    const char *name = task->definition->name;
    g_autoptr(pawl_error) fault = NULL;
    json_auto_t *input = decode_input(task->input, name, &fault);
    g_clear_pointer(&task->input, text_unref);
    json_t *result = input == NULL ? NULL : task->definition->function(task, input);
    if (task->error == NULL) {
        task->end = ATTEMPT_COMPLETED;
        encode(result, (Subject){"the result", name}, &task->value, &fault);
    } else if (task->error->kind == PAWL_FAILED) {
        json_decref(result);
        task->end = ATTEMPT_REJECTED;
        encode(json_incref(task->error->value), (Subject){"the error", name}, &task->value, &fault);
    } else {
        json_decref(result);
        task->end = ATTEMPT_FAILED;
        task->value = text_from(task->error->message);
    }
    if (fault != NULL)
        attempt_spoil(task, fault->message);
}

Request *attempt_report(const pawl_task *task)
{
    static const char *const NAMES[] = {"release", "complete", "reject", "fail"};
    static const size_t COUNTS[] = {3, 4, 4, 6};
    Request *request = request_new(NAMES[task->end], COUNTS[task->end]);
    GString *out = request->out;
    pack_text(out, task->id);
    pack_int(out, task->step);
    pack_int(out, task->attempt);
    if (task->end != ATTEMPT_NOT_STARTED)
        pack_text(out, task->value);
    if (task->end != ATTEMPT_FAILED)
        return request;
    pack_nil(out);
    if (task->retry == RETRY_BY_OPTIONS)
        pack_nil(out);
    else if (task->retry == RETRY_NEVER)
        pack_bool(out, false);
    else
        pack_int(out, task->retry);
    return request;
}

void attempt_abort(pawl_task *task, const char *reason)
{
    pthread_mutex_lock(&task->lock);
    task->abort_reason = reason;
    pthread_cond_broadcast(&task->was_aborted);
    pthread_mutex_unlock(&task->lock);
}

const char *pawl_task_aborted(const pawl_task *task)
{
    pthread_mutex_t *lock = (pthread_mutex_t *)&task->lock;
    pthread_mutex_lock(lock);
    const char *reason = task->abort_reason;
    pthread_mutex_unlock(lock);
    return reason;
}

bool pawl_task_sleep(pawl_task *task, double seconds)
{
    int64_t end = g_get_monotonic_time() + milliseconds(seconds) * 1000;
    struct timespec deadline = {.tv_sec = end / G_USEC_PER_SEC, .tv_nsec = end % G_USEC_PER_SEC * 1000};
    pthread_mutex_lock(&task->lock);
    while (task->abort_reason == NULL &&
           pthread_cond_clockwait(&task->was_aborted, &task->lock, CLOCK_MONOTONIC, &deadline) == 0)
        continue;
    bool has_slept = task->abort_reason == NULL;
    pthread_mutex_unlock(&task->lock);
    return has_slept;
}

void *pawl_task_data(const pawl_task *task)
{
    return task->definition->data;
}

const char *pawl_task_idempotency_key(const pawl_task *shown)
{
    pawl_task *task = (pawl_task *)shown;
    pthread_mutex_lock(&task->lock);
    if (task->key == NULL)
        task->key = g_strdup_printf("%s.%" PRId64, text_string(task->id), task->step);
    pthread_mutex_unlock(&task->lock);
    return task->key;
}

int pawl_task_attempt(const pawl_task *task)
{
    return task->attempt;
}

int pawl_task_failures(const pawl_task *task)
{
    return task->failures;
}

json_t *pawl_task_fail(pawl_task *task, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = format_message(format, arguments);
    va_end(arguments);
    invalid(&task->error, "%s", message);
    return NULL;
}

json_t *pawl_task_reject(pawl_task *task, const char *code, json_t *data, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    give_error(&task->error, error_business(code, data, format, arguments));
    va_end(arguments);
    return NULL;
}

void pawl_task_retry_after(pawl_task *task, double seconds)
{
    task->retry = seconds >= 0 ? milliseconds(seconds) : RETRY_NEVER;
}

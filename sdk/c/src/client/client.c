#include "client/client.h"

#include "base/limits.h"
#include "errors.h"

#include <stdatomic.h>

#define BACKLOG_BYTES_MAX (256 * MIB)

struct pawl_client {
    Settings settings;
    char token[TOKEN_SIZE];
    _Atomic uint64_t commands;
    _Atomic size_t backlog; /* The bytes of the calls that wait for an answer. */
    pthread_t thread;
    uv_loop_t loop;
    uv_async_t bell;
    Connection *connection; /* NULL once it is closing. */

    pthread_mutex_t lock;
    pthread_cond_t quiet;
    GQueue inbox;
    size_t under_way;
    size_t holders;
    bool is_stopping;
};

typedef struct {
    GList link;
    pawl_client *client;
    Call call;
    size_t weight;
    pawl_callback *callback;
    void *data;
} Submission;

/* The client whose thread this is. */
static _Thread_local const pawl_client *served;

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t done;
    json_t *value;
    pawl_error *error;
} Waiter;

/* The callback of a blocking call. It takes over `value`, so that no two threads count references to one value. */
static void wake(void *data, json_t *value, const pawl_error *error)
{
    Waiter *waiter = data;
    pthread_mutex_lock(&waiter->lock);
    waiter->value = value;
    waiter->error = error == NULL ? NULL : error_copy(error);
    pthread_cond_signal(&waiter->done);
    pthread_mutex_unlock(&waiter->lock);
}

static void finish(void *data, const msgpack_object *result, const pawl_error *refusal)
{
    Submission *submission = data;
    pawl_client *client = submission->client;
    /* First, so that the callback finds room for the call that follows from this one. */
    client->backlog -= submission->weight;
    json_t *value = refusal != NULL ? NULL : submission->call.read(result, &submission->call.error);
    if (submission->callback != NULL)
        submission->callback(submission->data, value, refusal != NULL ? refusal : submission->call.error);
    if (submission->callback != wake)
        json_decref(value);
    pawl_error_free(submission->call.error);
    g_free(submission);
    pthread_mutex_lock(&client->lock);
    if (--client->under_way == 0)
        pthread_cond_broadcast(&client->quiet);
    pthread_mutex_unlock(&client->lock);
}

static void pass_on(Submission *submission, Connection *connection)
{
    Call *call = &submission->call;
    if (call->request != NULL && connection == NULL) {
        request_free(call->request);
        call->error = error_new(PAWL_STOPPED, "stopped", NULL, "The client was freed");
    }
    if (call->error != NULL)
        finish(submission, NULL, call->error);
    else
        connection_request(connection, call->request, call->repeat, finish, submission);
}

/* Returns whether there was anything in it. */
static bool empty_inbox(pawl_client *client)
{
    pthread_mutex_lock(&client->lock);
    GQueue inbox = client->inbox;
    g_queue_init(&client->inbox);
    if (client->is_stopping && client->connection != NULL)
        uv_stop(&client->loop);
    pthread_mutex_unlock(&client->lock);
    bool had_any = inbox.length > 0;
    for (GList *link; (link = g_queue_pop_head_link(&inbox)) != NULL;)
        pass_on(link->data, client->connection);
    return had_any;
}

static void on_ring(uv_async_t *bell)
{
    empty_inbox(bell->data);
}

static void *run(void *data)
{
    pawl_client *client = data;
    served = client;
    client->connection = connection_new(&client->loop, &client->settings, NULL, NULL);
    uv_run(&client->loop, UV_RUN_DEFAULT);
    connection_close(g_steal_pointer(&client->connection));
    while (empty_inbox(client))
        continue;
    return NULL;
}

pawl_client *pawl_client_new(const pawl_settings *settings, pawl_error **error)
{
    g_autofree pawl_client *client = g_new(pawl_client, 1);
    *client = (pawl_client){.lock = PTHREAD_MUTEX_INITIALIZER, .quiet = PTHREAD_COND_INITIALIZER};
    make_token(client->token);
    if (!settings_init(&client->settings, settings != NULL ? settings : &(pawl_settings){0}, error))
        return NULL;
    if (loop_open(&client->loop, &client->bell, on_ring, client, error)) {
        if (thread_start(&client->thread, run, client, error))
            return g_steal_pointer(&client);
        loop_close(&client->loop);
    }
    settings_clear(&client->settings);
    return NULL;
}

void pawl_client_free(pawl_client *client)
{
    if (client == NULL)
        return;
    pthread_mutex_lock(&client->lock);
    client->is_stopping = true;
    uv_async_send(&client->bell);
    while (client->holders > 0)
        pthread_cond_wait(&client->quiet, &client->lock);
    pthread_mutex_unlock(&client->lock);
    pthread_join(client->thread, NULL);
    loop_close(&client->loop);
    settings_clear(&client->settings);
    g_free(client);
}

void client_hold(pawl_client *client)
{
    if (client == NULL)
        return;
    pthread_mutex_lock(&client->lock);
    client->holders++;
    pthread_mutex_unlock(&client->lock);
}

void client_release(pawl_client *client)
{
    if (client == NULL)
        return;
    pthread_mutex_lock(&client->lock);
    if (--client->holders == 0 && client->is_stopping)
        pthread_cond_broadcast(&client->quiet);
    pthread_mutex_unlock(&client->lock);
}

void pawl_client_wait(pawl_client *client)
{
    if (client == NULL)
        return;
    client_hold(client);
    pthread_mutex_lock(&client->lock);
    while (client->under_way > 0 && served != client)
        pthread_cond_wait(&client->quiet, &client->lock);
    pthread_mutex_unlock(&client->lock);
    client_release(client);
}

void client_command_id(pawl_client *client, char id[COMMAND_ID_SIZE])
{
    snprintf(id, COMMAND_ID_SIZE, "%s%" PRIx64, client == NULL ? "" : client->token,
             client == NULL ? 0 : ++client->commands);
}

/* Counts the call into the backlog and returns its weight, or makes it fail. */
static size_t admit(pawl_client *client, Call *call)
{
    if (call->request == NULL)
        return 0;
    size_t weight = sizeof(Submission) + sizeof(Request) + call->request->out->len;
    if (atomic_fetch_add(&client->backlog, weight) <= BACKLOG_BYTES_MAX)
        return weight;
    client->backlog -= weight;
    g_clear_pointer(&call->request, request_free);
    call->error = error_new(PAWL_REFUSED, "backlog", NULL,
                            "Calls of over %zu MiB are waiting for the server, so this one was not sent. "
                            "Call pawl_client_wait() before making more",
                            BACKLOG_BYTES_MAX / MIB);
    return 0;
}

void client_submit(pawl_client *client, Call call, pawl_callback *callback, void *data)
{
    if (client == NULL) {
        g_autoptr(pawl_error) error = NULL;
        client_call(NULL, call, &error);
        if (callback != NULL)
            callback(data, NULL, error);
        return;
    }
    size_t weight = admit(client, &call);
    Submission *submission = g_new(Submission, 1);
    *submission = (Submission){
        .link.data = submission, .client = client, .call = call, .weight = weight, .callback = callback, .data = data};
    bool is_direct = served == client && client->connection != NULL && call.error == NULL;
    pthread_mutex_lock(&client->lock);
    client->under_way++;
    /* The client's thread may have emptied its inbox for the last time. */
    bool is_late = served != client && client->is_stopping;
    if (!is_direct && !is_late) {
        g_queue_push_tail_link(&client->inbox, &submission->link);
        uv_async_send(&client->bell);
    }
    pthread_mutex_unlock(&client->lock);
    if (is_direct || is_late)
        pass_on(submission, is_late ? NULL : client->connection);
}

json_t *client_call(pawl_client *client, Call call, pawl_error **error)
{
    if (client == NULL)
        invalid(&call.error, "The client is NULL");
    else if (served == client)
        invalid(&call.error, "A callback must not block. Use the _async form of this call");
    if (client == NULL || call.error != NULL) {
        g_clear_pointer(&call.request, request_free);
        give_error(error, call.error);
        return NULL;
    }
    Waiter waiter = {.lock = PTHREAD_MUTEX_INITIALIZER, .done = PTHREAD_COND_INITIALIZER};
    client_submit(client, call, wake, &waiter);
    pthread_mutex_lock(&waiter.lock);
    while (waiter.value == NULL && waiter.error == NULL)
        pthread_cond_wait(&waiter.done, &waiter.lock);
    pthread_mutex_unlock(&waiter.lock);
    pthread_cond_destroy(&waiter.done);
    pthread_mutex_destroy(&waiter.lock);
    if (waiter.error != NULL)
        give_error(error, waiter.error);
    return waiter.value;
}

/* Makes the calls that come on stdin, each on a thread of its own, and prints their answers. */
#include "programs.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_CALLS 1000

static pawl_client *client;

static json_t *start(const json_t *request, pawl_error **error)
{
    const char *source = text_at(request, "inputFrom");
    json_t *input = source != NULL ? pawl_result(client, source, error) : optional(request, "input");
    pawl_start_options options = {.key = text_at(request, "key")};
    char id[PAWL_ID_SIZE];
    return pawl_start(client, text_at(request, "workflow"), input, &options, id, error) ? json_string(id) : NULL;
}

static json_t *make(const json_t *request, pawl_error **error)
{
    static const char *const ACTIONS[] = {
        [PAWL_PAUSE] = "pause", [PAWL_RESUME] = "resume", [PAWL_CANCEL] = "cancel", [PAWL_KILL] = "kill"};
    const char *call = text_at(request, "do");
    const char *id = text_at(request, "id");
    pawl_target target =
        id != NULL ? pawl_by_id(id) : pawl_by_key(text_at(request, "workflow"), text_at(request, "key"));
    if (strcmp(call, "start") == 0)
        return start(request, error);
    if (strcmp(call, "result") == 0)
        return pawl_result(client, id, error);
    if (strcmp(call, "query") == 0)
        return pawl_query(client, target, text_at(request, "name"), pawl_none(), error);
    if (strcmp(call, "update") == 0)
        return pawl_update(client, target, text_at(request, "name"), optional(request, "input"), error);
    if (strcmp(call, "state") == 0) {
        json_t *status = pawl_status(client, target, error);
        json_t *state = member(status, "state");
        json_decref(status);
        return state;
    }
    if (strcmp(call, "send") == 0)
        pawl_send(client, target, text_at(request, "name"), optional(request, "data"), error);
    for (pawl_action action = PAWL_PAUSE; action <= PAWL_KILL; action++)
        if (strcmp(call, ACTIONS[action]) == 0)
            pawl_control(client, target, action, text_at(request, "reason"), error);
    return NULL;
}

static void *answer(void *request)
{
    pawl_error *error = NULL;
    json_t *value = make(request, &error);
    json_t *reply = json_pack("{s:o, s:o?}", "call", member(request, "call"), error != NULL ? "fails" : "gives",
                              error != NULL ? describe(error) : value);
    char *line = json_dumps(reply, JSON_COMPACT);
    puts(line);
    (void)fflush(stdout);
    free(line);
    json_decref(reply);
    json_decref(request);
    pawl_error_free(error);
    return NULL;
}

int main(void)
{
    client = pawl_client_new(NULL, NULL);
    if (client == NULL)
        return 1;
    static pthread_t threads[MAX_CALLS];
    size_t count = 0;
    json_t *request = NULL;
    while (count < MAX_CALLS && (request = json_loadf(stdin, JSON_DISABLE_EOF_CHECK, NULL)) != NULL)
        if (pthread_create(&threads[count++], NULL, answer, request) != 0)
            return 1;
    while (count > 0)
        pthread_join(threads[--count], NULL);
    pawl_client_free(client);
    return 0;
}

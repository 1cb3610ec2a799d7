/* A client is a connection on a thread of its own, to which any thread hands calls. */
#pragma once

#include "connection/connection.h"
#include "system.h"

#define COMMAND_ID_SIZE (TOKEN_SIZE + 16)

/* Makes a call's value of the server's result. */
typedef json_t *Reader(const msgpack_object *result, pawl_error **error);

/* Either a request, or the error that kept it from being made. */
typedef struct {
    Request *request;
    Repeat repeat;
    Reader *read;
    pawl_error *error;
} Call;

void client_command_id(pawl_client *client, char id[COMMAND_ID_SIZE]);
/* Between these, pawl_client_free() waits: for a call that comes back to the client after it has blocked. */
void client_hold(pawl_client *client);
void client_release(pawl_client *client);
/* Both take over what `call` holds. */
void client_submit(pawl_client *client, Call call, pawl_callback *callback, void *data);
json_t *client_call(pawl_client *client, Call call, pawl_error **error);

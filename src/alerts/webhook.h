/* One message to one webhook, signed as Standard Webhooks describes. */
#pragma once

#include "alerts/settings.h"

#include <stdatomic.h>
#include <sys/socket.h>

typedef struct {
    Text *url;
    Text *secret;
    Text *id; /* The same on every attempt. */
    Text *body;
    const atomic_bool *is_cancelled; /* Optional. */
    bool is_public_only;
} Message;

/* `webhook` is from the settings. `type` is such as "alert.opened". */
Message message_new(const json_t *webhook, const char *id, const char *type, int64_t time, const char *text,
                    json_t *data);
void message_clear(Message *message);
/* Blocks for up to 10 seconds. Anything but a status of 2xx is an error, which names no more of the URL than its host.
 */
bool message_send(const Message *message, GError **error);

/* Checks a URL, and gives the part that may be shown, since a webhook's path is often its secret. */
char *webhook_origin(const char *url, GError **error);
char *webhook_make_secret(void);
/* False for link-local addresses, where clouds keep their credentials. */
bool webhook_may_reach(const struct sockaddr *address);
/* False also for those of this machine and of private networks, and for all that only lead there by translation. */
bool webhook_is_public(const struct sockaddr *address);

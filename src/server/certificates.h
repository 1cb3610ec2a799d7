/* The certificates that the settings name. */
#pragma once

#include "server/settings.h"
#include "tls/identity.h"

/* Either is NULL if it was not asked for. */
typedef struct {
    Identity *for_clients;
    Identity *for_peers;
} Certificates;

bool certificates_load(Certificates *certificates, const Settings *settings, GError **error);
void certificates_watch(const Certificates *certificates, uv_loop_t *loop);
void certificates_close(Certificates *certificates);

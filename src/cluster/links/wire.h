/* One TCP connection under TLS 1.3. It carries frames: a length of four bytes, high first, one byte for the channel,
 * and that many bytes.
 *
 * The cluster's secret is its pre-shared key, unless the dialler has a certificate. TLS cannot use both, so then each
 * end's first frame proves that it knows the secret. */
#pragma once

#include "cluster/links/endpoint.h"
#include "cluster/roster.h"

#include <uv.h>

typedef struct Wire Wire;
typedef struct WireKey WireKey;

typedef struct {
    const struct Identity *identity; /* NULL without certificates. */
    bool is_optional;                /* A node that dials with the secret alone is let in. */
} Certification;

WireKey *wire_key_new(const uint8_t secret[SECRET_BYTES], Certification certification);
/* Its wires must all have closed. */
void wire_key_free(WireKey *key);

typedef struct {
    /* The other end has proved that it knows the key. */
    void (*secured)(void *data);
    /* `bytes` last until it returns. */
    void (*received)(void *data, uint8_t channel, const char *bytes, size_t size);
    /* The last call, from a later turn than the close. `is_refused` means that nothing listens at the address. */
    void (*closed)(void *data, const char *reason, bool is_refused);
} WireEvents;

Wire *wire_dial(uv_loop_t *loop, const Endpoint *endpoint, WireKey *key, const WireEvents *events, void *data);
Wire *wire_accept(uv_stream_t *listener, WireKey *key, const WireEvents *events, void *data);
/* Only once it is secured. It does nothing on a wire that is closing. */
void wire_send(Wire *wire, uint8_t channel, const void *bytes, size_t size);
/* Whether this end has a certificate, and has let the other in without one. */
bool wire_lacks_certificate(const Wire *wire);
/* Whether any bytes have come since the last call. */
bool wire_has_heard(Wire *wire);
/* `reason` is a constant. Repeats are harmless. */
void wire_close(Wire *wire, const char *reason);

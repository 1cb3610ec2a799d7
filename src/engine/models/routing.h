/* Takes messages and signals to the subscriptions and start events that wait for them. */
#pragma once

#include "engine/models/bulk.h"

/* The caller keeps it alive until `done`, and then clears it. It owns what it points to. */
typedef struct Mail Mail;
struct Mail {
    /* With its space, id and fingerprint. Its action, an ACTION_CORRELATE or an ACTION_SIGNAL, has the name and the
     * variables, and says which tenants it is for, as an ACTION_SIGNAL does. */
    Command command;
    Errand *errand; /* Borrowed, and optional. */
    void (*done)(Mail *mail);
    GError *error;

    /* The rest is for messages. What is set narrows the subscriptions. */
    Text *business_key;
    Text *process;      /* A process instance's id. */
    GArray *keys;       /* Of NamedValue: variables in the process instance. */
    GArray *local_keys; /* Those of the execution. */
    bool is_for_all;    /* It reaches each subscription and start event that fits, and need not find any. */
    /* Optional. The first sees a subscription just before its step, which may be one of many at once. The second is a
     * Bulk's. */
    void (*preview)(Mail *mail, const Request *request, const Record *record, const Step *subscription);
    void (*inspect)(Mail *mail, const Request *request, const Record *record);
    bool is_mismatch; /* `error` says that there was no receiver, or more than one. */
};

void mail_clear(Mail *mail);

/* To the one subscription that fits, or if there is none, to the one start event. */
void engine_correlate(Engine *engine, Mail *mail);
/* To all subscriptions and start events, or to none if one of them fails. */
void engine_signal(Engine *engine, Mail *mail);

/* In place of engine_submit, for the command of an ENTRY_SIGNAL_THROWN. It reaches all records but the sender's.
 * `siblings` counts the signals that the sender has thrown in a row, with this one. */
void engine_broadcast(Engine *engine, const Address *sender, size_t siblings, Request *request);

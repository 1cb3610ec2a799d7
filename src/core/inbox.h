/* A record's unread events and open waits, indexed by name so that matching them never scans. */
#pragma once

#include "core/record.h"

void inbox_clear(Inbox *inbox);

Event *inbox_event(const Inbox *inbox, int64_t number);
/* Takes an event from g_new0. */
void inbox_add(Inbox *inbox, Event *event);
void inbox_remove(Inbox *inbox, Event *event);
void inbox_set_taken(Inbox *inbox, Event *event, bool taken);
/* A handled event stays for later waits, until too many newer ones have been handled. */
void inbox_set_handled(Inbox *inbox, Event *event);

void inbox_listen(Inbox *inbox, const Step *wait);
void inbox_stop_listening(Inbox *inbox, const Step *wait);

/* The number of the oldest wait for an event of that name, or 0. */
int64_t inbox_first_listener(const Inbox *inbox, const Text *name);
/* The oldest event that `wait` could take, or NULL. */
Event *inbox_first_for(const Inbox *inbox, const Step *wait);

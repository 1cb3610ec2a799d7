/* The promises that hold at every moment. What leaves a node, and what is stored, is compared with the truth. */
#pragma once

#include "../users/function.h"
#include "engine/work/workers.h"
#include "truth.h"

void promises_begin(void);

/* An entry that is about to join the account's history, and then the record after each write. */
void check_entry(const Account *account, const Entry *entry);
void check_record(const Account *account);

/* These are called as a living node lets something out. */
void check_reply(const Request *request);
void check_receipt(const Address *address, const Text *id);
void check_assignment(const Assignment *assignment, const Text *worker);
void check_turn(const InstanceId *id, int64_t position, const Outcome *outcomes, size_t count);

/* A worker begins to run a task. */
void check_execution(const AttemptId *attempt, const Text *name, const Text *input);
/* An event that has been accepted must be in one place: delivered, waiting, or listed as undeliverable. */
void check_event(const Address *address, const Text *value);
/* The same for all that have been acknowledged. */
void check_accepted_events(void);

/* What a read shows. It may be neither behind what was stored when it came, nor ahead of what is stored now. */
typedef struct {
    int64_t least_revision;
    int64_t revision;
    int64_t position;
    int64_t last_event;
    int64_t end;
} Sighting;

Sighting sighting_begin(const Address *address);
void sighting_note(Sighting *sighting, const Record *record);
void check_sighting(const Address *address, const Sighting *sighting, bool must_have_ended);

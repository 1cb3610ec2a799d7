/* A damaged record cannot hold an incident, so it gets an instance of DAMAGE_WORKFLOW that has one in its stead. */
#pragma once

#include "engine/engine.h"

#include <stdatomic.h>

typedef struct Damages Damages;

/* sightings.c. Readers have no engine at hand, so these are the process's, and any thread may note one. */
void damage_note(const Address *address);
/* The same if `error` says that the record is damaged. */
void damage_note_if(const Address *address, const GError *error);
/* Takes all that have been noted, as a set of Address. NULL if there are none. */
GHashTable *damage_take_sightings(void);

/* reports.c */
Damages *damages_new(Engine *engine);
void damages_stop(Damages *damages);
void damages_free(Damages *damages);
/* Looks into the latest sightings. */
void damages_work(Damages *damages);
/* A run has just ended. If it was a report that has been retried, its record is looked at again. */
void damages_note_end(Damages *damages, const Record *record);

/* discarding.c. These block, and `view` is from peers/view.h. */
/* Appends the hints under any of `letters`, or all with NULL, that lead to a set of Address. No store indexes them in
 * that way, so it reads them all. It fails once `*is_stopping` is set. */
bool damage_find_hints(Store *view, const char *letters, GHashTable *addresses, const atomic_bool *is_stopping,
                       GArray *hints, GError **error);
/* Removes a damaged record, with its chunks and hints. It refuses any other. */
bool damage_discard(Store *view, const InstanceId *id, const atomic_bool *is_stopping, GError **error);
/* The same on an engine. `done` is called from a later turn. */
void engine_discard(Engine *engine, const InstanceId *id, void (*done)(void *data, const GError *error), void *data);

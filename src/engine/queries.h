/* Reads of the store, for a Job's `run`. They block, and touch nothing of the engine. */
#pragma once

#include "core/record.h"
#include "store/store.h"

/* A record that does not exist comes back empty. Without `with_values`, its large values are stubs. */
Record *query_record(Store *store, const Address *address, bool with_values, GError **error);
/* The same with stubs, and not from what a view has fetched ahead. */
Record *query_record_afresh(Store *store, const Address *address, GError **error);
/* Reads one large value of the record at `address`. */
bool query_fill(Store *store, const Address *address, Text *stub, GError **error);
/* The same for a value that may be NULL or whole. */
static inline bool query_fill_if_stub(Store *store, const Address *address, Text *value, GError **error)
{
    return value == NULL || value->data != NULL || query_fill(store, address, value, error);
}
/* An array for record_decode's stubs, and reading them all. */
GPtrArray *query_stubs_new(void);
bool query_fill_all(Store *store, const Address *address, GPtrArray *stubs, GError **error);
/* A run that is no longer its record's latest. */
Record *query_archived_run(Store *store, const InstanceId *id, bool with_values, GError **error);
/* The last of the runs that have continued that one, with its values. Gives PAWL_ERROR_NOT_FOUND if that has gone. */
Record *query_last_continuation(Store *store, const Record *run, GError **error);
/* Any run, with stubs. Sets PAWL_ERROR_NOT_FOUND unless `space` has it. */
Record *query_run(Store *store, const Text *space, const InstanceId *id, GError **error);

/* What has been removed gives PAWL_ERROR_NOT_FOUND, also if it goes in the middle of a read. This clears that error,
 * and returns whether none is left. */
bool query_pass_over_removed(GError **error);
/* The same for what is damaged too, which has an incident of its own and must not stop a list. */
bool query_pass_over_unreadable(GError **error);

/* The run that a hint is about, or 0 for its record's latest. */
uint32_t hint_ordinal(const Hint *hint);
/* Says that what some of an array of Hint lead to is about to be read. In a cluster that saves a round trip for each.
 */
void query_prefetch(Store *store, const GArray *hints, guint first, size_t count);
/* The same for an array of Address. */
void query_pin(Store *store, const GArray *addresses);

typedef struct HistoryWalk HistoryWalk;
struct HistoryWalk {
    /* Returns false to stop, with that entry unread. */
    bool (*visit)(HistoryWalk *walk, const Entry *entry);
    void *context;
    bool is_brief;  /* Large values stay stubs. */
    int64_t cursor; /* Of the entry being visited, and afterwards of the next. 0 is the start. */
    bool has_stopped;
    const Record *run; /* Set during a visit. */
};

bool query_history(Store *store, const Text *space, const InstanceId *id, HistoryWalk *walk, GError **error);
/* The same for a run that has been read. */
bool query_run_history(Store *store, const Record *record, HistoryWalk *walk, GError **error);

/* What give_up stored. Its large value is a stub. */
bool query_undeliverable(Store *store, const HintKey *key, Entry *entry, GError **error);

/* The groups that begin with each of an array of Text, in turn. */
GArray *query_prefixes(Store *store, const GPtrArray *prefixes, GError **error);
/* The groups under any of `letters` whose names match `wanted`, in which NULL matches anything. The first is the
 * namespace. */
GArray *query_groups(Store *store, const char *letters, const Text *const *wanted, size_t count, GError **error);
/* The groups under any of `letters`, in one namespace or, with NULL, in all. */
GArray *query_letters(Store *store, const char *letters, const Text *space, GError **error);
/* The name at `index` in a group, or NULL if it is empty. 0 is the namespace. */
Text *group_name(const Text *group, size_t index);
/* For a group of a listing. */
bool group_is_of_open_runs(const Text *group);
/* The groups of a workflow's open runs or, with NULL, of every workflow's. */
GArray *query_open_groups(Store *store, const Text *space, const Text *workflow, GError **error);
void groups_append(GArray *groups, const GArray *more);
/* A new array of up to `count` of them. */
GArray *groups_slice(const GArray *groups, int64_t first, size_t count);
int64_t groups_total(const GArray *groups);

/* Appends to an array of Hint. */
bool query_group_hints(Store *store, const HintScan *scan, GArray *hints, GError **error);
/* Scans several groups as one. Returns an array of Hint. `scan->group` is not used. */
GArray *query_hints(Store *store, const GArray *groups, const HintScan *scan, GError **error);
/* The same for the groups that `find` has just given. In a cluster a hint can move to a new group between that count
 * and this scan. `find`, which may only count and must judge groups by their names, is then asked again, and `groups`
 * grows.
 */
typedef GArray *(*GroupFinder)(void *context, Store *store, GError **error);
GArray *query_moving_hints(Store *store, GArray *groups, GroupFinder find, void *context, const HintScan *scan,
                           GError **error);
/* Scans group by group, with `scan->limit` for each. */
GArray *query_hints_of_each(Store *store, const GArray *groups, const HintScan *scan, GError **error);

typedef struct {
    Text *space;
    Text *workflow;
    Text *kind;
    Text *group; /* A label from incident_group_label. */
} IncidentFilter;

void incident_filter_clear(IncidentFilter *filter);
/* The name that users know a group of incidents by. */
Text *incident_group_label(const Text *group);
/* The group of tasks or decisions that a retry of the incident goes to, or NULL if the server runs it itself. */
Text *incident_queue(const Hint *incident);
GArray *query_incident_groups(Store *store, const IncidentFilter *filter, GError **error);

/* A hint's key as a cursor, and back. */
Text *hint_key_format(const HintKey *key);
bool hint_key_parse(const char *text, HintKey *key);

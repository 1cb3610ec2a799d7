/* What the catalog's files share.
 *
 * The stored form. Members may be added, and none may change its meaning. A catalog is these variables of scope 0:
 *
 *     edition         The number of changes so far, in digits. A deployment's `number` is the edition that it made.
 *     deployment/ID   JSON, never changed: {number, time, name?, source?, tenant?, resources: [{id, name}],
 *                     definitions: [{id, kind (a DefinitionKind), key, version, resource (its name), signals?,
 *                     policies?}]}. `signals` maps start events to the names that their expressions gave, and
 *                     `policies` has the layers that the model declares, by id.
 *     resource/ID     A file's bytes.
 *     settings/ID     JSON, for a definition: {deleted?, suspended?, historyDays?, jobs?}. `jobs` maps a JobPlace's
 *                     digit and an element, as in "0pay", to {suspended?, priority?}.
 *     lost/KEY        Any text. A process of that key has been deleted with its deployment.
 *     chore/EDITION   A Suspension as JSON: {jobDefinition?, definition?, key?, tenant?, anyTenant, jobs, suspended,
 *                     instances}.
 *     policy/ID       JSON: {declared?, override?}, the layers of core/policy/form.h. A `declared` that is empty has
 * been taken back. policies        Any text. The namespace has had a policy. pause/WORKFLOW  Only in a copy: the
 * version of that workflow's pause, in digits. It is odd while the pause holds.
 *
 * The timer of a delayed suspension has that same JSON in its `key`. Other scopes have the schedules of timer start
 * events. */
#pragma once

#include "base/json_tree.h"
#include "bpmn/catalog/changes.h"
#include "core/rules.h"
#include "core/tokens.h"

#include <jansson.h>

#define EDITION "edition"
#define DEPLOYMENT_PREFIX "deployment/"
#define RESOURCE_PREFIX "resource/"
#define SETTINGS_PREFIX "settings/"
#define LOST_PREFIX "lost/"
#define CHORE_PREFIX "chore/"
#define PAUSE_PREFIX "pause/"
#define POLICY_PREFIX "policy/"
#define HAS_POLICIES "policies"

/* A definition, with the events that start it. */
typedef struct {
    Definition definition;
    bool is_readable;
    GArray *openings;
    json_t *policies;
} Version;

/* A deployment with its parsed files. It is immutable, and catalogs share it. */
typedef struct {
    Deployment deployment;
    Text *stored;
    GPtrArray *sources;
    GHashTable *resources; /* By name. */
    size_t bytes;
} Package;

/* These are by id. */
typedef struct {
    json_t *stored;   /* As the variables have them. */
    json_t *modelled; /* What the latest versions of the processes declare. */
    PolicyBook *book;
} Policies;

/* One step of a catalog's record. */
typedef struct {
    Stepping *stepping;
    Record *record;
    Catalog *catalog; /* As the record has it, which may be ahead of the engine's. */
} Editing;

/* packages.c. `upload` has the files if they have been read already, and is NULL otherwise. */
Package *package_load(const Record *record, const Variable *variable, const Upload *upload);
Package *package_ref(Package *package);
void package_unref(Package *package);

/* catalog.c */
/* Like record_catalog. `upload` has the files of the one deployment that is new. */
Catalog *catalog_build(Record *record, const Catalog *earlier, const Upload *upload);
/* The rest of its name, or NULL. */
const char *after_prefix(const Variable *variable, const char *prefix);
size_t catalog_bytes(const Catalog *catalog);
int64_t catalog_next_version(const Catalog *catalog, DefinitionKind kind, const Text *key, const Text *tenant);
bool catalog_is_latest(const Catalog *catalog, const Definition *definition);
/* NULL if it has none. */
const json_t *catalog_settings(const Catalog *catalog, const Definition *definition);
const Policies *catalog_layers(const Catalog *catalog);

/* policies.c */
/* Makes the book, once `stored` is filled and the catalog knows its latest versions. */
void policies_index(Policies *policies, const Catalog *catalog);
void policies_clear(Policies *policies);
/* Checks that there is room for these layers of models and these changes to `stored`, which are by id and may be NULL,
 * and notes that the namespace has had a policy. */
bool policies_make_room(Editing *editing, const json_t *modelled, const json_t *changes);
bool edit_policies(Editing *editing, CatalogChange *change);

/* declarations.c. Gives layers by id, or NULL if there are none. It may add to the upload's problems and warnings. */
json_t *model_declarations(const Source *source, const Model *model, Upload *upload);

/* changes.c */
Text *suspension_store(const Suspension *suspension);
Suspension suspension_load(const Text *stored);

/* copies.c */
/* The value of a variable that never changes, if `earlier`, which may be NULL, has it. */
Text *lasting_value(const Catalog *earlier, const Variable *variable);
void copy_catalog(Editing *editing, const CatalogChange *change);

/* job_definitions.c */
char *job_settings_name(const Text *element, JobPlace place);

/* decider.c */
/* Creates the record, if this is its first change. */
void editing_open(Editing *editing);
/* A NULL `value` removes it. None of it shows in `catalog` before editing_publish. */
void editing_set(Editing *editing, const char *prefix, const Text *id, Text *value);
/* Moves on to the next edition, and gives the start timers to the latest versions. */
void editing_publish(Editing *editing, const Upload *upload);

/* deploying.c */
bool deploy_upload(Editing *editing, CatalogChange *change);

/* settings.c */
bool remove_definitions(Editing *editing, const CatalogChange *change);
void apply_suspension(Editing *editing, const Suspension *suspension);
bool set_job_priority(Editing *editing, const CatalogChange *change);
bool set_history_days(Editing *editing, const CatalogChange *change);

/* timers.c */
/* What an expression of a start event gives. There are no variables yet. */
Value *evaluate_at_start(const Formula *formula, int64_t now, GError **error);
bool start_timer_first(const Node *start, int64_t now, int64_t *due, Text **cycle, GError **error);
void timers_follow_versions(Editing *editing, const Catalog *before);
void timers_hold(Editing *editing, GHashTable *definitions, const Text *element, bool is_held);
void timers_delay(Editing *editing, const Suspension *suspension, int64_t time);
void timers_deliver(Editing *editing);
bool timers_act(Stepping *stepping);

/* timer_schedules.c */
/* Has the start event's schedule follow a timer that has just been set. */
void timer_schedule_set(Editing *editing, const StartEvent *start, int64_t due, Text *cycle, bool is_first);
void timer_schedule_fire(Editing *editing, const StartEvent *start, const Step *timer);
/* Drops those that no latest version has. */
void timer_schedules_prune(Editing *editing);
bool timer_schedules_steer(Editing *editing);

/* What can be asked of a catalog's record. It also takes the flow's actions on jobs. */
#pragma once

#include "bpmn/catalog/upload.h"
#include "core/command.h"

#include <jansson.h>

/* Which processes, or which of their job definitions, to suspend or activate. It owns its texts. */
typedef struct {
    Text *job_definition; /* One of these three is set. */
    Text *definition;
    Text *key;
    Text *tenant;
    bool is_in_any_tenant;
    bool is_of_jobs;
    bool is_suspended;
    bool reaches_instances; /* Running instances, or their jobs, are to follow. That is the caller's work. */
} Suspension;

void suspension_clear(Suspension *suspension);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Suspension, suspension_clear)
/* A new array of Definition. */
GPtrArray *suspension_targets(const Catalog *catalog, const Suspension *suspension);

/* Whether the definitions with these ids may go: the versions that become the latest again get their start messages
 * back. Otherwise it sets PAWL_ERROR_IN_USE. */
bool catalog_check_removal(const Catalog *catalog, const GPtrArray *ids, GError **error);

/* The delayed suspensions that have fallen due and have yet to reach the instances: Suspension by name. The names sort
 * oldest first. */
GHashTable *catalog_chores(const Catalog *catalog);

typedef enum {
    FILTER_NOTHING,
    /* These two compare each file with the latest of its name under the same deployment name, source and tenant. */
    FILTER_ALL_OR_NOTHING,
    FILTER_EACH_FILE,
    /* Compares each file with the one that the latest versions of its definitions came from. */
    FILTER_BY_KEY,
} DuplicateFilter;

/* Each comment names the fields that the kind uses. */
typedef enum {
    /* upload (which has been read, and has no problems), name, source, tenant, filter, time (of its activation).
     * PAWL_ERROR_BAD_MODEL means that it has added to the upload's problems. The verdict's `count` is the deployment's
     * number, and its status SEND_STARTED if that is a new one. */
    CATALOG_DEPLOY,
    CATALOG_REMOVE,   /* definitions, id (their deployment, if that goes). It does not look for running instances. */
    CATALOG_SUSPEND,  /* suspension, time (if it is delayed) */
    CATALOG_PRIORITY, /* id (a job definition), has_number, number */
    CATALOG_HISTORY,  /* id (a definition), has_number, number (the days) */
    CATALOG_FINISH,   /* id (a chore) */
    CATALOG_COPY,     /* original, pauses */
    CATALOG_POLICIES, /* layers, number (a PolicyEdit). See policies.h. */
    CATALOG_SET,      /* name, source (the value of that variable, or NULL to remove it), time (the least edition) */
} CatalogChangeKind;

/* It owns all that it points to. */
typedef struct {
    CatalogChangeKind kind;
    Upload *upload;
    Text *name;
    Text *source;
    Text *tenant;
    DuplicateFilter filter;
    int64_t time;
    Text *id;
    GPtrArray *definitions; /* Of Text. */
    Suspension suspension;
    bool has_number;
    int64_t number;
    Catalog *original;
    GHashTable *pauses;
    json_t *layers;

    Catalog *result;  /* The catalog that a deployment or a policy has left. NULL if the command was a repeat. */
    bool is_old_news; /* It has changed nothing, in a catalog that this node knew already. Nobody needs to be told. */
} CatalogChange;

/* Makes `command`, which has its `space`, a COMMAND_ACT on that namespace's catalog. It owns the change. */
CatalogChange *catalog_change_attach(Command *command, CatalogChangeKind kind);
bool catalog_change_is_old_news(const Command *command);

Catalog *catalog_new(void);
/* The catalog that a record holds, borrowed from it until it changes, or NULL before its first deployment. It is worked
 * out once for each change, and parses only the deployments that `earlier`, which may be NULL, does not have. */
Catalog *record_catalog(Record *record, const Catalog *earlier);
/* The number of changes that it has had. */
int64_t catalog_edition(const Catalog *catalog);
/* Text by name. */
GHashTable *catalog_variables(const Catalog *catalog);
int64_t record_edition(const Record *record);
/* Prepares a record that was read without its large values for record_catalog: it fills those that `earlier`, which may
 * be NULL, has, and adds the others to `stubs`. */
void record_reuse_files(Record *record, const Catalog *earlier, GPtrArray *stubs);

/* A record that stands in for a namespace's catalog and pauses while their shard is down. */
Address catalog_copy_address(const Text *space, unsigned partition);
/* Makes `command`, which has its `space`, bring one up to date. `pauses` has versions by workflow, or is NULL. */
void catalog_copy_attach(Command *command, unsigned partition, Catalog *catalog, GHashTable *pauses);
typedef void (*PauseVisitor)(void *data, const Record *copy, Text *workflow, int64_t version);
void record_visit_pauses(const Record *copy, PauseVisitor visit, void *data);

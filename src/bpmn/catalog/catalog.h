/* What one namespace has deployed. A catalog is immutable, and any thread may read it while it holds a reference.
 * All that it gives is borrowed from it. */
#pragma once

#include "bpmn/model/model.h"
#include "core/record.h"

typedef struct Catalog Catalog;

typedef struct {
    Text *id;
    Text *name;
    Text *bytes;
} Resource;

typedef struct {
    Text *id;
    Text *name;
    Text *source;
    Text *tenant;
    int64_t time;
    GPtrArray *resources; /* Of Resource. */
} Deployment;

typedef enum {
    DEFINITION_PROCESS,
    DEFINITION_DECISION,
    DEFINITION_REQUIREMENTS, /* A DMN file with more than one decision. */
    DEFINITION_KINDS
} DefinitionKind;

/* One version of a process or a decision. Versions count from 1 for each key and tenant. */
typedef struct {
    DefinitionKind kind;
    Text *id; /* key:version:unique */
    Text *key;
    int64_t version;
    Text *version_name; /* The same in digits, as a run has it. */
    Text *version_tag;
    const Deployment *deployment; /* It has the tenant. */
    const Resource *resource;
    const Model *model;          /* Of a process. */
    const DmnFile *file;         /* Of the other two. */
    const DmnDecision *decision; /* Of a decision. */
} Definition;

Catalog *catalog_ref(Catalog *catalog);
void catalog_unref(Catalog *catalog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Catalog, catalog_unref)

/* These two are oldest first, and never NULL. */
const GPtrArray *catalog_deployments(const Catalog *catalog);
const GPtrArray *catalog_definitions(const Catalog *catalog, DefinitionKind kind);

/* The lookups give NULL if there is none, and do not scan. */
const Deployment *catalog_deployment(const Catalog *catalog, const Text *id);
const Definition *catalog_definition(const Catalog *catalog, const Text *id);
/* A key's versions, oldest first. A NULL `tenant` is the lack of one. */
const GPtrArray *catalog_versions(const Catalog *catalog, DefinitionKind kind, const Text *key, const Text *tenant);
const Definition *catalog_latest(const Catalog *catalog, DefinitionKind kind, const Text *key, const Text *tenant);

typedef struct {
    const Definition *definition;
    const Node *node;
} StartEvent;

/* The start events of the latest versions, in all tenants, as an array of StartEvent. `name` is the message's or the
 * signal's, and NULL for EVENT_CONDITIONAL. */
const GArray *catalog_start_events(const Catalog *catalog, EventKind kind, const Text *name);

bool catalog_is_suspended(const Catalog *catalog, const Definition *definition);

/* Camunda's job definitions: each place in a process that makes jobs. */
typedef enum {
    JOB_ASYNC_BEFORE,
    JOB_ASYNC_AFTER,
    JOB_TIMER,
} JobPlace;

typedef struct {
    bool is_suspended; /* Its new jobs are held. */
    bool has_priority;
    int64_t priority;
} JobSettings;

JobSettings catalog_job_settings(const Catalog *catalog, const Definition *definition, const Text *element,
                                 JobPlace place);
Text *job_definition_id(const Definition *definition, const Text *element, JobPlace place);

/* The endpoints that change or show one thing in the catalog. */
#pragma once

#include "api/camunda/rest.h"

/* A route's variant is a DefinitionKind, plus this if its segments are a key and maybe a tenant, and not an id. */
#define BY_KEY 0x100

// clang-format off
/* The three ways to name a definition. */
#define DEFINITION_ROUTES(method, root, kind, tail, handle, need) \
    {method, root "/*" tail, handle, kind, false, need}, \
    {method, root "/key/*" tail, handle, (kind) + BY_KEY, false, need}, \
    {method, root "/key/*/tenant-id/*" tail, handle, (kind) + BY_KEY, false, need}
// clang-format on
#define PROCESS(method, tail, handle, need)                                                                            \
    DEFINITION_ROUTES(method, "/process-definition", DEFINITION_PROCESS, tail, handle, need)

/* definitions.c */
/* The one that the route names. Otherwise it sets the request's error. */
const Definition *path_definition(Rest *rest);
void get_definition(Rest *rest);
void get_definition_xml(Rest *rest);
void get_definition_diagram(Rest *rest);
void delete_definition(Rest *rest);
void delete_definitions(Rest *rest);
void post_evaluation(Rest *rest);
/* Reads what a deletion's query says of running instances, and deletes. `deployment` may be NULL. */
void remove_from_catalog(Rest *rest, Text *deployment, GPtrArray *definitions);
/* A SweepDone that answers 204, or with the error. */
void answer_done(void *rest, const GError *error);

/* deployments.c */
void create_deployment(Rest *rest);
void post_redeployment(Rest *rest);
void get_one_deployment(Rest *rest);
void delete_one_deployment(Rest *rest);
void get_resources(Rest *rest);
void get_resource(Rest *rest);
void get_resource_data(Rest *rest);
void answer_resource(Rest *rest, const Resource *resource);

/* settings.c */
/* A time in any form of ISO 8601, or 0 for NULL. */
int64_t read_lenient_date(Rest *rest, const char *name, const Text *text);
void put_definition_suspended(Rest *rest);
void put_definitions_suspended(Rest *rest);
void put_job_definition_suspended(Rest *rest);
void put_job_definitions_suspended(Rest *rest);
void put_job_definition_priority(Rest *rest);
void put_job_definition_retries(Rest *rest);
void put_history_time_to_live(Rest *rest);

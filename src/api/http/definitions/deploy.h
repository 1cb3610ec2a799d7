/* A request that deploys files, whichever API brings it. The handler fills in its change, and submits it. */
#pragma once

#include "api/http/exchange.h"
#include "bpmn/catalog/changes.h"

typedef struct Deploy Deploy;
struct Deploy {
    Request request;
    Exchange *exchange;
    CatalogChange *change;
    /* `error` is NULL for a success. With PAWL_ERROR_BAD_MODEL, the upload has the problems. */
    void (*answer)(Deploy *deploy, const GError *error);

    /* Of a success. */
    const Catalog *catalog;
    const Deployment *deployment;
    bool is_new; /* Otherwise no file has changed, and `deployment` is the latest that has one of them. */
};

Deploy *deploy_new(Exchange *exchange, void (*answer)(Deploy *deploy, const GError *error));
/* Takes it. If the exchange has an error, it does nothing else. */
void deploy_submit(Deploy *deploy);

/* An array of Problem, as /v1 has them. */
void put_problems(GString *out, const char *name, const GArray *problems);
void put_task_names(GString *out, const char *name, const Upload *upload);
/* Appends a line for each problem, after `lead`. */
void problems_write(GString *out, const char *lead, const GArray *problems);

/* multipart_read, for a form whose other parts must be files. They go to `upload`. */
GHashTable *upload_read_form(Upload *upload, Exchange *exchange, const char *names);

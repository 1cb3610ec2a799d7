/* The files of a deployment, read and checked as far as that can be done without a catalog. */
#pragma once

#include "bpmn/catalog/catalog.h"

/* What a file defines. */
typedef struct {
    DefinitionKind kind;
    Text *key;
    const Model *model;
    const DmnDecision *decision;
} Content;

/* One file. Once it has been read it is immutable, and catalogs share it. */
typedef struct {
    Text *name;
    Text *bytes;
    GPtrArray *models;
    DmnFile *decisions;
    GArray *contents;    /* Of Content. */
    GHashTable *scripts; /* The names of the other files that its models have taken scripts from. */
} Source;

typedef struct {
    GPtrArray *sources;
    GHashTable *by_name;
    GArray *problems; /* Both of Problem. */
    GArray *warnings;
    bool has_bad_bpmn; /* Camunda tells those from all other problems. */
} Upload;

Upload *upload_new(void);
void upload_free(Upload *upload);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Upload, upload_free)

/* Takes references of its own. Fails for a name that it has already, and past the limit on files. */
bool upload_add(Upload *upload, Text *name, Text *bytes, GError **error);
/* Parses the models and decisions among the files. Any thread may call it. */
void upload_read(Upload *upload);
/* `node` may be NULL, and then the problem is under `key`. */
void source_complain(GArray *problems, const Source *source, const Node *node, const Text *key, const char *format, ...)
    G_GNUC_PRINTF(5, 6);
/* The task names that workers must serve, sorted, as a new array of Text that it borrows. */
GPtrArray *upload_task_names(const Upload *upload);

Source *source_ref(Source *source);
void source_unref(Source *source);

/* The length of the ending that makes `name` a model or a file of decisions, or 0. */
size_t model_suffix_size(const char *name);
/* "order.bpmn:12: element: reason" */
void problem_write(GString *out, const Problem *problem);

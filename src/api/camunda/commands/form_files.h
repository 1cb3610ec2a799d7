/* Forms that were deployed as files. */
#pragma once

#include "bpmn/catalog/catalog.h"

/* What a model says of a form, with its expressions evaluated. Any of it may be NULL. */
typedef struct {
    const Text *key;
    const Text *reference;
    const Text *binding;
    const Text *version;
} FormName;

/* The file that a key such as "embedded:deployment:a.html" names, or the Camunda Form with the reference as its id. */
const Resource *form_file(const Catalog *catalog, const Definition *definition, const FormName *name, GError **error);

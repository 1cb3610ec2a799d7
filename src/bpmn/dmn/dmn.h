/* DMN: decision tables and literal expressions, and the decisions that they require. Immutable once read. */
#pragma once

#include "bpmn/formula/formula.h"
#include "bpmn/xml/xml.h"

typedef struct DmnLogic DmnLogic;

typedef struct {
    Text *key;
    Text *name;
    Text *version_tag;
    int64_t history_days; /* -1 for none. */
    DmnLogic *logic;
} DmnDecision;

typedef struct {
    Text *key;
    Text *name;
    Text *category;
    GPtrArray *decisions; /* Of DmnDecision. One with no logic is left out. */
    GHashTable *cells;    /* Owns what their expressions were compiled to. */
} DmnFile;

/* Adds all that is wrong with it to `problems`, and then gives NULL. */
DmnFile *dmn_read(const char *file, const Text *bytes, GArray *problems);
void dmn_free(DmnFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DmnFile, dmn_free)

/* An array of rows, each an array of NamedValue. An output with no name has "" for one. Errors are PAWL_ERROR_PROCESS,
 * or those of the scope. */
GPtrArray *dmn_evaluate(const DmnDecision *decision, Scope *scope, GError **error);
/* Whether that output declares a type, or is an aggregation. Camunda gives a null its type, Null, in any case. */
bool dmn_output_is_typed(const DmnDecision *decision, const Text *name);

/* camunda:mapDecisionResult. */
typedef enum {
    MAP_RESULT_LIST,
    MAP_SINGLE_ENTRY,
    MAP_SINGLE_RESULT,
    MAP_COLLECT_ENTRIES
} ResultMapping;

Value *dmn_map_result(const GPtrArray *rows, ResultMapping mapping, GError **error);

/* One evaluation of a decision and of those that it requires. */
#pragma once

#include "bpmn/dmn/logic.h"

typedef struct {
    Scope scope; /* What cells see: the current input, then the results so far, then `outer`. */
    Scope *outer;
    FeelRun *feel;
    GHashTable *results; /* Output name -> Value, or NULL. */
    const DmnInput *input;
    Value *input_value;
    size_t result_bytes;
} DmnEvaluation;

/* An array of rows. */
GPtrArray *dmn_rows_new(void);
GPtrArray *dmn_evaluate_logic(DmnEvaluation *evaluation, const DmnLogic *logic, GError **error);

/* Null for an empty cell. */
Value *dmn_evaluate_cell(DmnEvaluation *evaluation, const DmnCell *cell, GError **error);
/* `place` is that of the first of the cell's tests that `input` passes, or -1. */
bool dmn_match_cell(DmnEvaluation *evaluation, const DmnCell *cell, Value *input, int *place, GError **error);

/* The one row of a COLLECT with an aggregation, or none, from the rows of the rules that matched. */
GPtrArray *dmn_aggregate(const DmnLogic *logic, const GPtrArray *rows, GError **error);

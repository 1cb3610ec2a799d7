/* Works out from a history how to take a run back to just before one of its steps. The history keeps everything:
 * a restart only says which turns no longer count, and hands out again what they had used. */
#pragma once

#include "core/record.h"

typedef struct RewindSurvey RewindSurvey;

typedef struct {
    int64_t step;
    int64_t position;   /* The plan holds for as long as the run is here. */
    int64_t turns;      /* That are kept. */
    int64_t from;       /* The first step that is discarded. */
    int64_t steps;      /* How many are. */
    GPtrArray *entries; /* To emit after ENTRY_RESTARTED. */
    RewindSurvey *survey;
} Rewind;

/* Show it the whole history with rewind_survey, choose the step, show it the same with rewind_collect, and finish. */
Rewind *rewind_new(void);
void rewind_survey(Rewind *rewind, const Entry *entry);
/* Leaves `from` at 0 if the turns that count have no such step. */
void rewind_choose(Rewind *rewind, int64_t step);
/* Whether the step was found, or else sets the error. */
bool rewind_check(const Rewind *rewind, GError **error);
void rewind_collect(Rewind *rewind, const Entry *entry);
void rewind_finish(Rewind *rewind);
void rewind_free(Rewind *rewind);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rewind, rewind_free)

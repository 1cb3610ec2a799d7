/* Why work waits, as the member "why": its facts, and a sentence for people. A record tells only that something is in
 * line, and the keeper of the gates tells why. So an answer is written with blanks, which are then filled. */
#pragma once

#include "api/http/writer.h"
#include "engine/backlogs.h"

GArray *blanks_new(void);
/* For a task or, with NULL, for the run's start or its next turn. It writes nothing if that does not wait in a queue,
 * at a gate or for a verdict. These two may be called on any thread. */
void leave_blank(GArray *blanks, GString *out, const Record *record, const Step *task);
void leave_line_blank(GArray *blanks, GString *out, Text *line);

/* What to ask gates_report about. NULL if nothing is in line. */
GPtrArray *blanks_lines(const GArray *blanks);
/* `report` is the answer to that, or NULL. */
void fill_blanks(const GArray *blanks, GString *out, Engine *engine, const json_t *report);

/* `gate` is the backlog's in a report, or NULL. */
void put_backlog_reason(GString *out, Engine *engine, const Backlog *backlog, const json_t *gate);

/* Whether a workflow's run has been started and has not begun. */
bool run_waits_to_begin(const Record *record);

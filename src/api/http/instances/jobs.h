/* What the jobs on incidents and workflows (jobs.c, job_views.c) share with those on a filter (../search/bulk.c). */
#pragma once

#include "api/http/commands.h"
#include "engine/jobs.h"
#include "engine/work/rehearsal.h"

bool job_is_about_incidents(const JobPlan *plan);
/* The two fields of the body that every such job takes. 0 stands for none. */
int64_t job_read_limit(const Exchange *exchange);
double job_read_pace(const Exchange *exchange);
/* For the command that starts a job. */
Answering job_answering(double per_second, void (*from_run)(GString *out, Engine *engine, const Record *job));
/* Begins an answer, and leaves the object open. */
void put_match(GString *out, int64_t matched, const InstanceId *job);
void put_rehearsal(GString *out, const RehearsalReport *report);
/* The record must have its large values. */
void put_job(GString *out, const Record *job);
/* The members that only one with a BulkPlan has. */
void put_bulk_job(GString *out, const Record *job);

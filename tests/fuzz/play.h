/* Steps records with the core and its deciders alone. */
#pragma once

#include "target.h"

#include "bpmn/catalog/catalog.h"

typedef struct {
    const Catalog *catalog;
    Record *record;
    int64_t now;
    /* Optional: the record's body. Each write is applied to it, and it must then read back. */
    GString *body;
    SeedTaker take; /* Optional. It gets each of those bodies. */
} Play;

/* A catalog of that one file, or NULL if it is refused. */
Catalog *play_deploy(const char *name, Text *bytes);
/* Starts the latest version of a process with sample_variables, in a new record, and calls play_on. */
void play_process(const Catalog *catalog, const Definition *definition, SeedTaker take);
/* Answers open steps and lets time pass for some rounds, and then cancels and kills the run. */
void play_on(Play *play);

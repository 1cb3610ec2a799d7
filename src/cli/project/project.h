/* A folder with a boot file, and the agent that can serve it. */
#pragma once

#include "cli/project/language.h"

typedef struct {
    char *folder; /* Absolute. */
    char *boot;   /* Within the folder. */
    const Language *language;
} Project;

/* Without `boot`, it looks for a file named boot. */
bool project_open(Project *project, const char *folder, const char *boot, GError **error);
void project_clear(Project *project);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Project, project_clear)

/* The path of the agent's program. A project from `pawl init` that lacks it gets its packages installed. */
char *project_agent(const Project *project, GError **error);

/* The languages of projects, and where an installed Pawl keeps what a new project needs. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* A project's own copy of the SDK is in this folder. */
#define VENDOR_FOLDER "vendor"

typedef struct {
    const char *name;
    const char *package;           /* The SDK's file. */
    const char *manifest;          /* The project's list of packages. */
    const char *const *extensions; /* Of a boot file. Ends with NULL. */
    const char *agent;             /* The SDK's program, and the project's folder for it. */
    const char *programs;
    const char *installer;     /* The command that takes a package's file. */
    const char *const *set_up; /* The commands that install what the manifest lists. Ends with NULL. */
} Language;

/* Ends with one that has no name. The first is the default. */
extern const Language LANGUAGES[];

/* The folder with the SDKs' packages and the templates. */
char *shared_folder(GError **error);

/* The tests that every store must pass. A store's own test program supplies the place, and calls this. */
#pragma once

typedef struct {
    const char *name;
    /* Makes an empty place for a store, and returns its URL. */
    char *(*create)(void);
    void (*destroy)(const char *url);
} StoreUnderTest;

/* Returns the number of failures. */
int run_store_contract(const StoreUnderTest *store);

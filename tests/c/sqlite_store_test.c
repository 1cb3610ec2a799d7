#include "scratch_store.h"
#include "store_contract.h"

int main(void)
{
    return run_store_contract(&(StoreUnderTest){"SQLite", scratch_store_create, scratch_store_destroy});
}

#include "alerts/webhook.h"
#include "unit.h"

#include <netdb.h>

/* It only reads the address, and opens no socket. */
static bool passes(bool (*check)(const struct sockaddr *address), const char *host)
{
    struct addrinfo *found = NULL;
    assert_int_equal(getaddrinfo(host, NULL, &(struct addrinfo){.ai_flags = AI_NUMERICHOST}, &found), 0);
    bool may = check(found->ai_addr);
    freeaddrinfo(found);
    return may;
}

static void link_local_addresses_are_barred(G_GNUC_UNUSED void **state)
{
    const char *barred[] = {"169.254.0.1", "169.254.255.7", "::ffff:169.254.0.1", "fe80::1", "fd00:ec2::1"};
    const char *open[] = {"127.0.0.1", "::1", "192.0.2.1", "169.253.0.1", "::ffff:192.0.2.1", "2001:db8::1"};
    for (size_t i = 0; i < G_N_ELEMENTS(barred); i++)
        assert_false(passes(webhook_may_reach, barred[i]));
    for (size_t i = 0; i < G_N_ELEMENTS(open); i++)
        assert_true(passes(webhook_may_reach, open[i]));
}

static void inner_addresses_are_not_public(G_GNUC_UNUSED void **state)
{
    const char *inner[] = {"0.0.0.0",           "10.255.0.1",   "100.64.0.1",  "100.127.255.255",
                           "127.0.0.1",         "127.9.9.9",    "169.254.0.1", "172.16.0.1",
                           "172.31.255.255",    "192.168.1.1",  "198.19.0.1",  "224.0.0.1",
                           "255.255.255.255",   "::",           "::1",         "::ffff:10.0.0.1",
                           "64:ff9b::10.0.0.1", "2002:a00:1::", "2001::1",     "fc00::1",
                           "fe80::1",           "ff02::1"};
    const char *outer[] = {"100.128.0.1",      "172.15.255.255",     "172.32.0.1", "192.0.2.1",
                           "::ffff:192.0.2.1", "64:ff9b::192.0.2.1", "2001:db8::1"};
    for (size_t i = 0; i < G_N_ELEMENTS(inner); i++)
        assert_false(passes(webhook_is_public, inner[i]));
    for (size_t i = 0; i < G_N_ELEMENTS(outer); i++)
        assert_true(passes(webhook_is_public, outer[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(link_local_addresses_are_barred),
                                       cmocka_unit_test(inner_addresses_are_not_public)};
    return cmocka_run_group_tests_name("webhook", tests, NULL, NULL);
}

"""Which live functions an agent keeps."""

from pawl.agent.cache import Cache, LiveInstance


def kept(size, weight, count):
    cache = Cache(size, lambda: {"0"})
    for id in map(str, range(count)):
        cache.instances[id] = LiveInstance(id, "flow")
        cache.rest(cache.instances[id], weight)
    return list(cache.instances)


def test_the_oldest_go_first_but_for_those_that_are_needed_soon():
    assert kept(size=3, weight=1, count=10) == ["0", "8", "9"]
    assert kept(size=1000, weight=150 * 2**20, count=10) == ["0", "8", "9"]
    assert kept(size=0, weight=1, count=10) == []

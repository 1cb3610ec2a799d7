"""Both clients, against one agent."""

import asyncio
import logging
import signal
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest
from boots import link
from boots.link import Overweight, Parcel, post, same, weigh
from opentelemetry import trace
from support import Api, Process, until

import pawl


@pytest.fixture(scope="module")
def namespace(module_namespace, module_agent):
    module_agent(Path(link.__file__))
    return module_namespace


def program(source):
    return Process(sys.executable, "-X", "dev", "-W", "ignore::DeprecationWarning", "-c", textwrap.dedent(source))


def test_a_run_is_typed_by_its_job_and_found_by_key_or_id(client):
    run = client.start(post, Parcel(3, "Oslo"))
    with pytest.raises(pawl.KeyInUseError) as refusal:
        client.start("post", {"weight": 1}, key="Oslo")
    assert (refusal.value.id, refusal.value.status) == (run.id, 409)
    with pytest.raises(TimeoutError):
        run.result(timeout=0.01)
    with pytest.raises(TimeoutError):
        run.result(timeout=0)
    client.where(post, "Oslo").send("Go", 2)
    assert run.result() == run.result(timeout=0) == client.where(post, "Oslo").result() == Parcel(5, "Oslo")
    assert client.instance(run.id).result() == {"weight": 5, "to": "Oslo"}
    assert run.status() == pawl.Status(run.id, "post", "post", "Oslo", "completed")
    assert client.where(post, "nowhere").status() is None


def test_a_task_runs_on_its_own(client):
    assert client.start(weigh, Parcel(1), kwargs={"extra": 4}).result() == Parcel(5)
    with pytest.raises(Overweight, match="too heavy") as failure:
        client.start(weigh, Parcel(101)).result()
    assert failure.value.code == 7


def test_the_async_client_outlives_a_loop_and_batches(api):
    client = pawl.AsyncClient()

    async def one(number):
        return await (await client.start(same, number)).result()

    async def many():
        with pytest.raises(TimeoutError):
            await (await post.dispatch(Parcel(1, "Bern"))).result(timeout=0.01)
        return await asyncio.gather(*map(one, range(300)))

    assert asyncio.run(many()) == list(range(300))
    assert asyncio.run(one("again")) == "again"


def test_controls(client):
    run = client.start(post, Parcel(1, "Rome"))
    run.pause()
    assert run.status().state == "paused"
    run.resume()
    run.cancel("no stamp")
    with pytest.raises(pawl.CancelledError, match="no stamp") as cancelled:
        run.result()
    assert cancelled.value.reason == "no stamp"
    run.kill()
    client.where(post, "nowhere").kill()
    with pytest.raises(pawl.RefusedError):
        client.instance("0" * 32 + "-1").kill()

    run = client.start(post, Parcel(1, "Rome"))
    run.kill()
    with pytest.raises(pawl.KilledError):
        run.result()


def test_start_or_send_starts_only_if_none_is_open(client):
    first = client.start_or_send(post, Parcel(1, "Riga"), event="Other")
    second = client.start_or_send(post, Parcel(9, "Riga"), event="Go", data=1)
    assert (first.started, second.started, second.id) == (True, False, first.id)
    assert second.result() == Parcel(2, "Riga")


def test_a_start_has_routing_and_a_delay(client, api):
    routed = api.instance(client.start(post.options(priority=3), Parcel(1, "Kyiv"), queue="east").id)
    assert (routed["priority"], routed["queue"]) == (3, "east")
    run = client.start(same, 1, delay=timedelta(days=1))
    assert run.status().state == "running"
    run.begin()
    assert run.result() == 1


def test_queries_and_updates(client):
    run = client.start(post, Parcel(1, "Lima"))
    assert run.update("repack", 8, returns=Parcel) == run.query("contents", returns=Parcel) == Parcel(8, "Lima")
    update = run.start_update("repack", 9, id="once")
    assert update.result() == run.update("repack", 9, id="once") == run.update_result("once")
    with pytest.raises(Overweight):
        run.update("repack", 500)
    with pytest.raises(pawl.RefusedError) as refusal:
        run.update("repack", -1)
    assert refusal.value.code == "refused"


def test_schedules(client):
    new_year = datetime(2099, 1, 1, tzinfo=timezone.utc)
    schedule = client.set_schedule(link.origin, name="yearly", cron="0 0 1 1 *", start_at=new_year, catch_up="all")
    status = schedule.status()
    assert (status.task, status.catch_up, status.next[0]) == ("origin", "all", new_year)
    name, due_at = schedule.run().result()
    assert (name, due_at) == ("yearly", schedule.status().firings[0].due_at)

    other = client.set_schedule(post, Parcel(1, "Baku"), name="daily", every=timedelta(days=1), paused=True)
    other.backfill(new_year - timedelta(days=40_000), new_year - timedelta(days=39_000), per_second=0.01)
    other.stop_backfill()
    other.resume()
    client.schedule("yearly").pause()
    listed = {each.name: (each.state, each.every) for each in client.schedules()}
    assert listed == {"yearly": ("paused", None), "daily": ("active", 86_400)}
    other.delete()
    assert other.status() is None


def test_search_pages_and_keeps_values_as_text(client, monkeypatch):
    monkeypatch.setattr("pawl.client.client.SEARCH_PAGE", 2)
    monkeypatch.setenv("http_proxy", "http://proxy.invalid")
    sly, due = '" or state exists or key = "\\ é{}', datetime(2030, 1, 1, tzinfo=timezone.utc)
    for number in range(5):
        client.start("Unserved", number, key=number, attributes={"note": sly, "due": due})
    template = "attributes.note = {} and attributes.due = {due} and key in {keys} and startedAt > now - {age}"
    q = pawl.search_filter(template, sly, due=due, keys=["0", "1", "2", "3"], age=timedelta(hours=1))
    until(lambda: client.count(q) == 4)
    assert [found.input for found in client.search(q, sort="input")] == [0, 1, 2, 3]
    assert [found.key for found in client.search(q, sort="-input", limit=3)] == ["3", "2", "1"]

    async def first():
        return await anext(pawl.AsyncClient().search(q))

    found = asyncio.run(first())
    assert (found.attributes, found.finished_at, found.started_at.tzinfo) == (
        {"note": sly, "due": due},
        None,
        timezone.utc,
    )
    with pytest.raises(pawl.RefusedError, match="nonsense"):
        client.count("nonsense = 1")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda client: client.start(print), "neither a workflow's name"),
        (lambda client: client.start(post, Parcel(1), keys=1), '"keys" of post is unknown'),
        (lambda client: client.start(same, 1, key="k"), '"key" of same is unknown'),
        (lambda client: client.start(post), "missing a required argument"),
        (lambda client: client.start(same, 1, at=datetime(2030, 1, 1)), "time zone"),
        (lambda client: client.start_or_send("post", event="Go"), "needs a key"),
        (lambda client: client.where(same, "k"), "is a task"),
        (lambda client: client.instance("7"), "32 hexadecimal digits"),
        (lambda client: client.set_schedule(same, 1, every=1, limit=float("nan")), "limit of a schedule"),
        (lambda client: pawl.search_filter('key = "{}"', "k"), "takes no quotes"),
        (lambda client: pawl.search_filter("key = {}", object()), "A filter takes"),
        (lambda client: pawl.Client("localhost:7295"), "must be like"),
        (lambda client: pawl.Client("http://ann:secret@localhost"), "^(?!.*secret).*no user or password"),
        (lambda client: pawl.Client(token="a\nb"), "printable"),
        (lambda client: pawl.Client([client.settings.urls[0]]), "with commas"),
        (lambda client: pawl.Client(timeout=-1), "number of seconds"),
    ],
)
def test_bad_arguments_are_named(client, call, message):
    with pytest.raises(pawl.InvalidArgumentError, match=message):
        call(client)


def test_large_values_are_spread_over_frames(api):
    async def run():
        async with pawl.AsyncClient() as client:
            runs = await asyncio.gather(*(client.start(same, letter * 1_200_000) for letter in "abé"))
            return [await run.result() for run in runs]

    assert asyncio.run(run()) == [letter * 1_200_000 for letter in "abé"]


def test_the_callers_trace_reaches_tasks_and_what_they_start(client):
    span = trace.NonRecordingSpan(trace.SpanContext(0xABC, 0xDEF, False, trace.TraceFlags(1)))
    with trace.use_span(span):
        run = client.start(link.trace_handed_on)
    traceparent, trace_id = run.result()
    assert traceparent.split("-")[1] == trace_id == f"{0xABC:032x}"
    assert client.start(link.trace_seen).result() == [None, "0" * 32]


def test_zenatons_variables_select_the_namespace_and_no_token_is_logged(api, monkeypatch, caplog):
    monkeypatch.setenv("ZENATON_APP_ID", "café€")
    monkeypatch.setenv("ZENATON_APP_ENV", "dev")
    with caplog.at_level(logging.DEBUG), pawl.Client(token="hush") as client:
        assert Api(api.url, "café€.dev").instance(client.start("Unserved").id)
        until(client.count)
    assert "hush" not in caplog.text + repr(client.settings)


def test_threads_share_a_client_that_also_works_inside_a_loop(client):
    def one(number):
        return client.start(same, number).result()

    async def inside():
        return one("inside")

    with ThreadPoolExecutor(16) as threads:
        assert list(threads.map(one, range(200))) == list(range(200))
    assert asyncio.run(inside()) == "inside"


def test_a_program_forks_is_interrupted_and_exits_with_no_client_closed(api):
    process = program("""
        import asyncio, os, pawl
        same, client = pawl.remote_task("same"), pawl.Client()
        client.start(same, 0).result()
        child = os.fork()
        assert all(client.start(same, child + n).result() == child + n for n in range(20))
        if not child:
            raise SystemExit
        assert os.wait()[1] == 0

        async def main():
            await (await pawl.AsyncClient().start(same, 1)).result()
            await same(1)
        asyncio.run(main())

        run = client.start("Unserved")
        try:
            print("waiting")
            run.result()
        except KeyboardInterrupt:
            print(run.status().state)
    """)
    process.printed("waiting")
    process.signal(signal.SIGINT)
    assert process.wait() == 0
    assert [line for line in process.output.splitlines() if not line.startswith("Executing <")] == [
        "waiting",
        "running",
    ]


def test_a_thread_reaches_a_host_by_name_after_the_main_thread_has_ended(api):
    process = program(f"""
        import threading, pawl
        def late():
            threading.main_thread().join()
            print(client.start(pawl.remote_task("same"), "reached").result())
        pawl.Client().start("Unserved")
        client = pawl.Client("{api.url.replace("127.0.0.1", "localhost")}")
        import concurrent.futures.thread
        threading.Thread(target=late).start()
    """)
    assert process.wait() == 0
    assert "reached" in process.output.splitlines()


def test_waits_that_are_given_up_are_shed_with_their_connection(client, monkeypatch):
    monkeypatch.setattr("pawl.connection.connection.MAX_FORGOTTEN", 2)
    run = client.start(post, Parcel(1, "Doha"))
    with ThreadPoolExecutor() as threads:
        patient = threads.submit(run.result)
        for _ in range(10):
            with pytest.raises(TimeoutError):
                run.result(timeout=0.002)
        run.send("Go")
        assert patient.result() == Parcel(1, "Doha")

"""The test kit, as users' tests use it."""

import asyncio
import os
import subprocess
import sys
import threading
import unittest
from concurrent.futures import Future
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from pathlib import Path
from unittest.mock import AsyncMock, Mock

import pytest
from support import PAWL_BIN, until

import pawl
from pawl.jobs import registry
from pawl.testing import AsyncKit, Kit, ReplayError, StalledError, StuckError, replay

START = datetime(2030, 1, 7, 8, tzinfo=timezone.utc)
DAY = timedelta(days=1)
RELEASES = Path(__file__).parent / "fixtures" / "releases.py"

pytestmark = pytest.mark.pawl(time=START)


@dataclass
class Account:
    name: str


@pawl.task(name="KitCharge", retry={"attempts": 3, "backoff": 60}, timeout=600)
def charge(account: Account, cents: int) -> int:
    return cents


@pawl.task(name="KitRemind", queue="mail")
async def remind(account: Account) -> None:
    pass


ship = pawl.remote_task("KitShip")
invoice = pawl.remote_workflow("KitInvoice")


@pawl.workflow(name="KitTrial", key=lambda account: account.name)
async def trial(account: Account) -> str:
    for _ in range(3):
        if await pawl.wait_for_event("Paid", timeout=10 * DAY):
            try:
                return f"charged {await charge(account, 900)}"
            except pawl.BusinessError as error:
                return str(error)
        await remind(account)
    return "lapsed"


@pawl.workflow(name="KitDelivery")
async def delivery(parcel):
    return [await ship(parcel), await invoice(parcel), pawl.now()]


@pawl.workflow(name="KitFragile")
async def fragile(settings):
    await remind(Account(os.environ.get("KIT_NAME", "ann")))
    return settings["missing"]


def paid(kit):
    run = kit.start(trial, Account("ann"))
    run.send("Paid")
    return run


def test_thirty_days_pass_while_the_test_waits(pawl_kit):
    run = pawl_kit.start(trial, Account("ann"))
    assert (run.result(), pawl_kit.now()) == ("lapsed", START + 30 * DAY)
    assert pawl_kit.calls(remind) == [(Account("ann"),)] * 3
    steps = pawl_kit.steps(pawl_kit.where(trial, "ann"))
    assert [(step.kind, step.state) for step in steps] == [("wait", "timeout"), ("task", "completed")] * 3
    assert (steps[0].events, steps[0].started_at, steps[0].ended_at) == (["Paid"], START, START + 10 * DAY)
    assert (steps[1].name, steps[1].input) == ("KitRemind", Account("ann"))


def test_the_test_moves_the_time_and_acts_in_between(pawl_kit):
    run = pawl_kit.start(trial, Account("ann"))
    pawl_kit.sleep(days=10)
    assert len(pawl_kit.calls(remind)) == 1
    pawl_kit.sleep_until(START + 15 * DAY)
    pawl_kit.after(DAY, run.send, "Paid")
    assert (run.result(), pawl_kit.now()) == ("charged 900", START + 16 * DAY)
    with pytest.raises(pawl.InvalidArgumentError, match="is past"):
        pawl_kit.sleep_until(START)

    pawl_kit.at(START + 17 * DAY, lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        pawl_kit.sleep(days=2)


def test_actions_take_their_turns_and_a_sleep_waits_for_them(pawl_kit):
    done = []
    pawl_kit.after(DAY, lambda: pawl_kit.settle() or threading.Event().wait(0.02) or done.append("slow"))
    pawl_kit.after(DAY, done.append, "quick")
    pawl_kit.sleep(DAY)
    assert done == ["slow", "quick"]


def test_more_actions_wait_at_once_than_a_pool_has_threads(pawl_kit):
    woken = []
    for second in range(40):
        pawl_kit.after(second, lambda: pawl_kit.sleep(60) or woken.append(pawl_kit.now()))
    pawl_kit.sleep(100)
    assert woken == [START + timedelta(seconds=60 + second) for second in range(40)]


def test_tasks_fail_time_out_and_take_virtual_time(pawl_kit):
    pawl_kit.fail(charge, ConnectionError("No route"), times=1)
    pawl_kit.time_out(charge, times=1)
    pawl_kit.replace(charge, lambda account, cents: pawl_kit.sleep(5) or len(account.name))
    run = paid(pawl_kit)
    assert (run.result(), pawl_kit.now()) == ("charged 3", START + timedelta(seconds=60 + 600 + 120 + 5))
    step = pawl_kit.steps(run)[-1]
    assert (step.attempts, step.errors[0], step.input) == (3, "ConnectionError: No route", (Account("ann"), 900))

    pawl_kit.fail("KitCharge", pawl.BusinessError("Declined"))
    run = paid(pawl_kit)
    assert run.result() == "Declined" == str(pawl_kit.steps(run)[-1].error)
    pawl_kit.restore(charge)
    assert paid(pawl_kit).result() == "charged 900"


def test_a_task_waits_for_the_test_and_an_abort_ends_its_sleep(pawl_kit):
    answer, reason = Future(), Future()
    pawl_kit.replace(charge, lambda *_: pawl_kit.wait_for(answer))
    run = paid(pawl_kit)
    pawl_kit.sleep(30)
    answer.set_result(1)
    assert (run.result(), pawl_kit.now()) == ("charged 1", START + timedelta(seconds=30))

    def slow(*_):
        try:
            pawl_kit.sleep(days=1)
        finally:
            reason.set_result(pawl.task_context().abort_reason)

    pawl_kit.replace(charge, slow)
    run = paid(pawl_kit)
    pawl_kit.settle()
    run.cancel()
    with pytest.raises(pawl.CancelledError):
        run.result()
    assert (reason.result(), pawl_kit.now()) == ("cancelling", START + timedelta(seconds=30))


def test_jobs_of_other_programs_are_named_when_missing_and_can_be_replaced(pawl_kit):
    run = pawl_kit.start(delivery, "parcel")
    with pytest.raises(StalledError, match="task KitShip .* which no agent serves"):
        run.result()

    async def late(parcel):
        await asyncio.sleep(3600)
        return f"for {parcel}"

    pawl_kit.replace(ship, mock := Mock(return_value="shipped"))
    pawl_kit.replace_workflow(invoice, late)
    assert run.result() == ["shipped", "for parcel", START + timedelta(hours=1)]
    mock.assert_called_once_with("parcel")

    pawl_kit.replace_workflow(delivery, late)
    assert pawl_kit.start(delivery, "box").result() == "for box"
    pawl_kit.restore(delivery)
    assert pawl_kit.start(delivery, "box").result()[0] == "shipped"


def test_an_incident_fails_the_test_with_its_traceback_and_can_be_retried(pawl_kit):
    with pytest.raises(StuckError, match=r"(?s)WorkflowError.*KeyError.*test_kit.py.*return settings\["):
        pawl_kit.start(fragile, {}).result()
    pawl_kit.fail(charge)
    run = paid(pawl_kit)
    with pytest.raises(AssertionError, match="TaskFailed.*The test has made KitCharge fail"):
        run.result()
    assert [(each.kind, each.step, each.name) for each in pawl_kit.incidents(run)] == [("TaskFailed", 2, "KitCharge")]
    pawl_kit.replace(charge, lambda account, cents: 5)
    pawl_kit.retry(run.id)
    assert run.result() == "charged 5"


def test_a_model_runs_with_replaced_tasks(pawl_kit, tmp_path):
    (tmp_path / "pack.bpmn").write_text(
        """<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" targetNamespace="test"
             xmlns:camunda="http://camunda.org/schema/1.0/bpmn"><process id="Pack" isExecutable="true">
           <startEvent id="start"/><sequenceFlow id="a" sourceRef="start" targetRef="wrap"/>
           <serviceTask id="wrap" camunda:type="external" camunda:topic="Wrap"/></process></definitions>"""
    )
    pawl_kit.deploy(tmp_path / "pack.bpmn")
    pawl_kit.replace("Wrap", AsyncMock(return_value={"wrapped": True}))
    run = pawl_kit.start("Pack", {"size": 3})
    assert run.result() == {"size": 3, "wrapped": True}
    assert [step.element for step in pawl_kit.steps(run)] == ["wrap"]


def test_no_client_reaches_the_real_server_not_even_from_a_task_that_outlives_its_kit(api):
    early, is_over, late = pawl.Client(), threading.Event(), Future()

    def straggle(*_):
        late.set_running_or_notify_cancel()
        is_over.wait()
        try:
            early.start("Late")
        except pawl.PawlError as error:
            late.set_result(str(error))

    with Kit() as kit:
        assert os.environ["PAWL_URL"] == kit.url
        assert early.start(trial, Account("bob")).result() == "lapsed"
        assert early.count() == 1
        kit.replace(charge, straggle)
        paid(kit)
        until(late.running)
    is_over.set()
    assert late.result(30) == "The test kit has stopped"
    assert (os.environ["PAWL_URL"], early.count()) == (api.url, 0)


def test_an_async_test_acts_at_the_time_at_which_it_learns_something(pawl_kit):
    async def pay_after(first, second):
        await first.result()
        await second.send("Paid")

    async def test():
        first = await trial.dispatch(Account("ann"))
        pawl_kit.sleep(days=1)
        second = await trial.dispatch(Account("bob"))
        return (await asyncio.gather(second.result(), pay_after(first, second)))[0]

    assert (asyncio.run(test()), pawl_kit.now()) == ("charged 900", START + 30 * DAY)


class AsyncTest(unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self):
        self.kit = AsyncKit(time=START)
        self.addAsyncCleanup(self.kit.close)

    async def test_tasks_run_on_the_tests_own_loop(self):
        approval = asyncio.get_running_loop().create_future()

        async def approved(*_):
            await self.kit.sleep(minutes=1)
            return await self.kit.wait_for(approval)

        self.kit.replace(charge, approved)
        run = await self.kit.start(trial, Account("ann"))
        self.kit.after(DAY, run.send, "Paid")
        self.kit.after(DAY + timedelta(minutes=5), AsyncMock(side_effect=lambda: approval.set_result(7)))
        self.assertEqual((await run.result(), self.kit.now()), ("charged 7", START + DAY + timedelta(minutes=5)))
        with self.assertRaisesRegex(pawl.PawlError, "would block the loop"):
            pawl.Client().instance(run.id).result()


def test_a_saved_history_is_replayed_on_todays_code(pawl_kit, tmp_path, monkeypatch):
    file, run = tmp_path / "history.json", pawl_kit.start(fragile, {"missing": 1})
    pawl_kit.save(run, file)
    replayed = replay(file)
    assert (replayed.id, replayed.turns, replayed.has_ended) == (run.id, 2, True)

    pawl_kit.save(pawl_kit.start(fragile, {}), stuck := tmp_path / "stuck.json")
    with pytest.raises(ReplayError, match="its next turn fails") as raised:
        replay(stuck)
    assert isinstance(raised.value.__cause__, KeyError)

    monkeypatch.setenv("KIT_NAME", "bob")
    with pytest.raises(ReplayError, match=r"(?s)ModifiedDecider.*test_kit.py.*at step 1") as raised:
        replay(file)
    assert (raised.value.kind, raised.value.step, raised.value.file) == ("ModifiedDecider", 1, __file__)
    for text in "", "[]", '{"format": 2}', file.read_text().replace('["start"', '["stop"'):
        file.write_text(text)
        with pytest.raises(pawl.InvalidArgumentError, match="Cannot replay .*history.json"):
            replay(file)


def test_the_agent_replays_a_file_under_a_debugger(api, agent, tmp_path):
    agent(RELEASES, env={"RELEASE": "a"})
    id = api.start("Signup", "ann")
    api.post("/v1/events", {"instance": id, "name": "Go", "data": "poison"})
    api.reaches(id, "stuck")
    subprocess.run([PAWL_BIN, "save", id, "--output", tmp_path / "saved.json"], check=True)

    def run(*python, input="", **env):
        command = [sys.executable, *python, "-m", "pawl.agent", "--boot", RELEASES, "--replay", tmp_path / "saved.json"]
        done = subprocess.run(command, input=input, env=os.environ | env, capture_output=True, text=True, check=False)
        return done.returncode, done.stdout + done.stderr

    status, output = run(RELEASE="debug,a", ANTIDOTE="1", input="p person.upper()\nnext\ncontinue\n")
    assert (status, "'ANN'" in output, f"Replayed 2 turns of Signup {id}: it fits" in output) == (0, True, True), output
    status, output = run(RELEASE="a")
    assert (status, "ValueError: Poisoned" in output) == (1, True), output
    assert "'ANN'" in run("-m", "pdb", RELEASE="a", input="continue\np person.upper()\nquit\nquit\n")[1]


def test_jobs_that_are_defined_later_are_served_with_their_schedules_and_updates(pawl_kit, monkeypatch):
    monkeypatch.setattr(registry, "workflows", registry.workflows.copy())
    pawl_kit.settle()

    @pawl.workflow(name="KitNightly", schedule={"cron": "0 2 * * *", "key": "nightly"})
    async def nightly():
        @pawl.update
        async def linger(minutes):
            await asyncio.sleep(60 * minutes)
            return pawl.now()

        await asyncio.sleep(3600)

    pawl_kit.sleep(days=2, hours=18)
    assert pawl_kit.count('workflow = "KitNightly"') == 3
    assert pawl_kit.where(nightly, "nightly").update("linger", 5) == START + timedelta(days=2, hours=18, minutes=5)


def test_the_end_of_the_sandbox_fails_what_the_test_waits_for(pawl_kit):
    pawl_kit.replace(charge, lambda *_: pawl_kit._twin._sandbox.process.kill())
    with pytest.raises(pawl.UnavailableError, match="sandbox has ended"):
        paid(pawl_kit).result()


def test_mistakes_are_named(pawl_kit):
    with pytest.raises(pawl.InvalidArgumentError, match="KitTrial is a workflow"):
        pawl_kit.replace(trial, print)
    with pytest.raises(pawl.InvalidArgumentError, match='"tim" of the kit is unknown'):
        Kit(tim=START)
    with pytest.raises(pawl.PawlError, match="cannot run no-such-pawl.*PAWL_BIN"):
        Kit(binary="no-such-pawl")


def test_the_plugin_imports_nothing_until_its_fixture_is_used():
    code = "import sys, pytest_pawl; sys.exit('pawl' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0

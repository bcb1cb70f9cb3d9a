"""Whatever breaks on the way, a write says truly what it did, and a read is right or fails."""

import itertools
import os
import random
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from places import OBJECT_STORES, on, rows

import fluvial
from fluvial.exceptions import CommitStateUnknownError, DeltaError
from stores.faults import Fault, Rule

pytestmark = pytest.mark.filterwarnings("ignore::fluvial.exceptions.DeltaWarning")

STALLS = [Fault.STALL, Fault.STALL_REPLY]
FAULTS = [fault for fault in Fault if fault not in STALLS]
# No store answers these but to a conditional write, so only there must they be outlasted.
CONFLICTS = [Fault.INSTEAD_409, Fault.AFTER_409]
SLOW_DATA_NODE = ("hdfs", Fault.RESET_MID_UPLOAD)
NO_CHECKPOINTS = {"delta.checkpointInterval": "1000"}
# On HDFS the name is the rename's destination.
COMMIT = r"^PUT .*(/|%2F)\d{20}\.json($|[?&])"
ACKNOWLEDGED, FAILED, UNKNOWN = "acknowledged", "failed", "unknown"


def each_of(faults):
    return pytest.mark.parametrize("fault", faults, ids=lambda fault: fault.name)


def retrying(place, times):
    pauses = {"backoff_config.init_backoff": "1ms", "backoff_config.max_backoff": "5ms"}
    return place.with_options(pauses, max_retries=times)


def outcome_of(work, *arguments):
    try:
        work(*arguments)
    except CommitStateUnknownError:
        return UNKNOWN
    except DeltaError:
        return FAILED
    return ACKNOWLEDGED


def append(table, number):
    fluvial.write_deltalake(table, rows([number]), mode="append")


def was_struck(proxy):
    return any(request.fault for request in proxy.requests())


def story(proxy):
    return "\n".join(f"{each} -> {each.status} {each.fault or ''}" for each in proxy.requests())


def assert_true_to(outcomes, ids):
    """`outcomes` has, by the id of its row, what each append reported."""
    assert len(ids) == len(set(ids)), "a row is doubled"
    acknowledged = {number for number in outcomes if outcomes[number] == ACKNOWLEDGED}
    failed = {number for number in outcomes if outcomes[number] == FAILED}
    assert acknowledged - set(ids) == set(), "acknowledged rows are lost"
    assert failed & set(ids) == set(), "failed writes are in the table"


def strike_each_request(store, proxied, fault, *, times=1, properties=NO_CHECKPOINTS):
    """Appends with the fault at each request in turn. Yields the outcome and the new files."""
    proxy, outcomes = proxied.proxy, {-1: ACKNOWLEDGED}
    # The first write also tries the store's conditions, and would shift the later steps.
    proxied.write(rows([-1]), configuration=properties)
    for step in itertools.count():
        proxy.plan()
        table, before = proxied.open(), set(store.files())
        proxy.plan(Rule(fault, skip=step, times=times))
        outcomes[step] = outcome_of(append, table, step)
        proxy.deliver_late()
        print(f"Step {step}: {outcomes[step]}\n{story(proxy)}")
        assert_true_to(outcomes, store.ids())
        if not was_struck(proxy):
            break
        yield outcomes[step], set(store.files()) - before
    assert step >= 3
    assert outcomes[step] == ACKNOWLEDGED
    assert store.open().verify()["problems"] == []


@each_of(FAULTS)
def test_an_append_outlasts_one_fault_at_any_request(store, proxied, fault):
    for outcome, _ in strike_each_request(store, retrying(proxied, 3), fault):
        assert outcome == ACKNOWLEDGED or fault in CONFLICTS


@each_of(FAULTS)
def test_without_retries_a_failed_append_leaves_no_file(store, proxied, fault):
    for outcome, new_files in strike_each_request(store, retrying(proxied, 0), fault):
        # What arrives after its own deletion is left to vacuum.
        may_arrive_later = fault is Fault.LATE or (store.kind, fault) == SLOW_DATA_NODE
        assert outcome != FAILED or not new_files or may_arrive_later


@each_of([Fault.RESET, Fault.DROP_REPLY, Fault.AFTER_500, Fault.INSTEAD_503, Fault.LATE])
def test_an_outage_from_any_request_on_is_reported_truly(store, proxied, fault):
    outcomes = [
        each for each, _ in strike_each_request(store, retrying(proxied, 1), fault, times=None)
    ]
    assert FAILED in outcomes
    assert UNKNOWN in outcomes


@each_of([Fault.RESET_MID_UPLOAD, Fault.DROP_REPLY])
def test_a_fault_in_a_checkpoint_harms_no_commit(store, proxied, fault):
    always = {"delta.checkpointInterval": "1"}
    steps = list(strike_each_request(store, retrying(proxied, 0), fault, properties=always))
    assert steps[-1][0] == ACKNOWLEDGED


@each_of([Fault.DROP_REPLY, Fault.CUT_BODY, Fault.AFTER_500, Fault.AFTER_503, *STALLS])
def test_a_commit_whose_reply_is_lost_is_known_as_ours(store, proxied, fault):
    store.write(rows([0]))
    table = retrying(proxied, 5).with_options(read_timeout="500ms").open()
    proxied.proxy.plan(Rule(fault, COMMIT))
    append(table, 1)
    assert was_struck(proxied.proxy)
    assert (table.version(), store.open().version(), store.ids()) == (1, 1, [0, 1])


def test_a_commit_that_is_never_answered_is_found_by_reading(store, proxied):
    store.write(rows([0]))
    table = retrying(proxied, 0).open()
    proxied.proxy.plan(Rule(Fault.DROP_REPLY, COMMIT, times=None))
    append(table, 1)
    assert (store.open().version(), store.ids()) == (1, [0, 1])


@on("s3")
@each_of(CONFLICTS)
def test_a_conflict_of_conditional_writes_is_sent_again(store, proxied, fault):
    store.write(rows([0]))
    table = retrying(proxied, 3).open()
    proxied.proxy.plan(Rule(fault, COMMIT, times=2))
    append(table, 1)
    assert was_struck(proxied.proxy)
    assert (store.open().version(), store.ids()) == (1, [0, 1])


@pytest.mark.parametrize("rival_comes_first", [False, True])
def test_an_unknown_commit_that_arrives_late_is_whole_or_absent(store, proxied, rival_comes_first):
    store.write(rows([0]))
    table = retrying(proxied, 0).open()
    # On HDFS, deleting the rename's source would settle it.
    unsettled = Rule(Fault.RESET, r"^DELETE .*\.json\..*\.tmp", times=None)
    proxied.proxy.plan(Rule(Fault.LATE, COMMIT, times=None), unsettled)
    with pytest.raises(CommitStateUnknownError, match="version 1 may or may not"):
        append(table, 1)
    assert store.ids() == [0]
    if rival_comes_first:
        store.write(rows([2]))
    proxied.proxy.deliver_late()
    assert store.ids() == ([0, 2] if rival_comes_first else [0, 1])


@on("hdfs")
def test_a_rename_that_was_given_up_cannot_arrive_late(store, proxied):
    store.write(rows([0]))
    table = retrying(proxied, 0).open()
    proxied.proxy.plan(Rule(Fault.LATE, r"op=RENAME.*_delta_log|_delta_log.*op=RENAME", times=None))
    assert outcome_of(append, table, 1) == FAILED
    proxied.proxy.deliver_late()
    assert store.ids() == [0]


@on("s3")
@each_of([Fault.DROP_REPLY, Fault.CUT_BODY, Fault.INSTEAD_409, Fault.AFTER_503])
def test_a_fault_in_the_trial_of_conditions_does_not_condemn_the_store(proxied, fault):
    proxied.proxy.plan(Rule(fault, "^PUT", skip=1))
    retrying(proxied, 3).write(rows([1]))
    (struck,) = (request for request in proxied.proxy.requests() if request.fault)
    assert "if-none-match" in struck.headers
    assert not struck.target.endswith(".json")


def test_retries_are_bounded_and_the_error_has_the_stores_words(store, proxied):
    store.write(rows([0]))
    table = retrying(proxied, 4).open()
    proxied.proxy.plan(Rule(Fault.INSTEAD_503, times=None))
    with pytest.raises(OSError, match="The proxy made this up"):
        table.update_incremental()
    targets = [str(request) for request in proxied.proxy.requests()]
    assert max(map(targets.count, targets)) == 5


@pytest.mark.parametrize("seed", range(2))
def test_racing_writers_are_told_the_truth_among_random_faults(store, proxied, seed):
    store.write(rows([-1]))
    tables = [retrying(proxied, retries).open() for retries in (0, 0, 1, 5)]
    proxied.proxy.plan(*(Rule(fault, times=None, chance=0.015) for fault in FAULTS), seed=seed)

    def write(writer):
        return {n: outcome_of(append, tables[writer], n) for n in range(writer, 60, len(tables))}

    with ThreadPoolExecutor(len(tables)) as pool:
        outcomes = {n: each for part in pool.map(write, range(4)) for n, each in part.items()}
    proxied.proxy.deliver_late()
    assert {ACKNOWLEDGED, FAILED} <= set(outcomes.values())
    ids = store.ids()
    assert_true_to(outcomes, ids)
    table = store.open()
    assert table.version() == len(ids) - 1
    assert table.verify()["problems"] == []


def create(place):
    fluvial.DeltaTable.create(place.uri, rows([]).schema, storage_options=place.options)


def update(place):
    place.open().update({"id": "3"}, predicate="id = 1")


@pytest.mark.parametrize(
    ("change", "before", "after"), [(create, None, []), (update, [1, 2], [2, 3])]
)
def test_other_changes_are_reported_truly_too(store, proxied, change, before, after):
    properties = {"delta.enableDeletionVectors": "true", "delta.enableChangeDataFeed": "true"}
    for step in itertools.count():
        direct, place = (each.named(f"table-{step}") for each in (store, retrying(proxied, 0)))
        if before:
            direct.write(rows(before), configuration=properties)
        proxied.proxy.plan(Rule(Fault.AFTER_500, skip=step, times=None))
        outcome = outcome_of(change, place)
        print(f"Step {step}: {outcome}\n{story(proxied.proxy)}")
        allowed = {ACKNOWLEDGED: [after], FAILED: [before], UNKNOWN: [after, before]}[outcome]
        assert (direct.ids() if direct.files(".json") else None) in allowed
        if not was_struck(proxied.proxy):
            break
    assert outcome == ACKNOWLEDGED


@each_of([Fault.RESET, Fault.CUT_BODY, Fault.INSTEAD_409, Fault.INSTEAD_500])
def test_a_read_is_right_or_fails_wherever_a_fault_strikes(store, proxied, fault):
    store.write(rows([1, 2]), configuration={"delta.enableDeletionVectors": "true"})
    store.open().create_checkpoint()
    store.write(rows([3]))
    store.open().delete("id = 1")
    for step in itertools.count():
        proxied.proxy.plan(Rule(fault, skip=step))
        with suppress(DeltaError):
            assert retrying(proxied, 0).ids() == [2, 3], story(proxied.proxy)
        if not was_struck(proxied.proxy):
            break
        if fault not in CONFLICTS:
            proxied.proxy.plan(Rule(fault, skip=step))
            assert retrying(proxied, 2).ids() == [2, 3]
    assert step >= 6


@each_of([Fault.CUT_BODY, Fault.INSTEAD_500])
def test_no_fault_makes_vacuum_or_repair_choose_a_live_file(store, proxied, fault):
    store.write(rows([1]))
    store.open().create_checkpoint()
    store.write(rows([2]))
    table = retrying(proxied, 0).open()
    for step in itertools.count():
        proxied.proxy.plan(Rule(fault, skip=step))
        with suppress(DeltaError):
            assert table.repair(dry_run=True)["files_removed"] == []
            assert table.vacuum(0, enforce_retention_duration=False, full=True) == []
        if not was_struck(proxied.proxy):
            break
    assert step >= 3


def noise():
    bits = random.Random(1)
    return rows(range(24_000), noise=[bits.randbytes(1000) for _ in range(24_000)])


def test_a_large_file_passes_whole_through_faults(store, proxied):
    data, place = noise(), retrying(proxied, 10)
    faults = [Fault.RESET_MID_UPLOAD, Fault.DROP_REPLY, Fault.CUT_BODY, Fault.AFTER_500]
    # Every other request, so that each of an upload's steps is struck.
    rules = [Rule(fault, r"\.parquet", skip=1) for fault in faults * 3]
    proxied.proxy.plan(*rules)
    place.write(data)
    assert was_struck(proxied.proxy)
    assert len(store.data_files()) == 1
    proxied.proxy.plan(Rule(Fault.CUT_BODY, r"\.parquet", skip=1, times=3))
    assert place.open().to_pyarrow_table().equals(data)
    assert was_struck(proxied.proxy)


@on(*OBJECT_STORES)
@each_of([Fault.DROP_REPLY, Fault.AFTER_500])
def test_an_upload_whose_completion_is_not_answered_counts(store, proxied, fault):
    data = noise()
    proxied.proxy.plan(Rule(fault, "^POST .*uploadId=|comp=blocklist"))
    retrying(proxied, 3).write(data)
    assert was_struck(proxied.proxy)
    assert store.open().to_pyarrow_table().equals(data)


@on("s3")
def test_a_failed_upload_is_aborted(store, proxied, minio):
    proxied.proxy.plan(Rule(Fault.INSTEAD_500, "partNumber=2", times=None))
    with pytest.raises(OSError, match="InternalError"):
        retrying(proxied, 1).write(noise())
    assert store.files() == []
    assert "Uploads" not in minio.client.list_multipart_uploads(Bucket=store.bucket.name)


@on("s3")
@pytest.mark.parametrize(
    ("stalled", "raised"), [("^GET", KeyboardInterrupt), (COMMIT, CommitStateUnknownError)]
)
def test_ctrl_c_during_a_failure_hides_no_doubt(store, proxied, stalled, raised):
    store.write(rows([0]))
    table = retrying(proxied, 0).with_options(read_timeout="1s").open()
    proxied.proxy.plan(Rule(Fault.STALL, stalled), Rule(Fault.RESET, COMMIT, times=None))

    def interrupt():
        while not was_struck(proxied.proxy):
            threading.Event().wait(0.01)
        signal.raise_signal(signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(raised) as caught:
        append(table, 1)
    signal.signal(signal.SIGINT, before)
    assert isinstance(caught.value.__cause__, DeltaError | KeyboardInterrupt)


@on("s3")
def test_a_command_that_is_ended_during_its_commit_says_so(store, proxied, tmp_path):
    store.write(rows([0]))
    (tmp_path / "in.csv").write_text("id\n1\n")
    proxied.proxy.plan(Rule(Fault.STALL_REPLY, COMMIT))
    command = ["fluvial", "import", proxied.uri, tmp_path / "in.csv"]
    variables = os.environ | proxied.environment
    with subprocess.Popen(command, env=variables, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            if was_struck(proxied.proxy):
                process.send_signal(signal.SIGINT)
            threading.Event().wait(0.1)
        assert "may or may not have been made" in process.stderr.read()
    assert (process.returncode, store.ids()) == (1, [0, 1])

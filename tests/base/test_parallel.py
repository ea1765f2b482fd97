import pickle
from itertools import count, islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from structkit.core.base.errors import InputError, UsageError
from structkit.core.base.parallel import Shard, count_threads, parallel_map, read_shard


@pytest.mark.parametrize(("threads", "backend"), [(1, "loky"), (3, "threading"), (2, "loky")])
def test_results_keep_their_order(threads, backend):
    results = parallel_map(abs, range(0, -50, -1), threads=threads, backend=backend)

    assert list(results) == list(range(50))


def test_an_endless_input_is_read_a_window_at_a_time():
    numbers = count()

    assert list(islice(parallel_map(str, numbers, threads=2), 3)) == ["0", "1", "2"]
    assert next(numbers) <= 8


def test_a_workers_error_reaches_the_caller_whole():
    def fail(line):
        raise InputError("f", line, "cause.", "Remedy.")

    with pytest.raises(InputError) as error:
        list(parallel_map(fail, [3], threads=2))

    assert str(pickle.loads(pickle.dumps(error.value))) == "f:3: cause.\n  Remedy."


def test_a_local_dask_cluster_gives_the_same_results():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "processes": False, "dashboard_address": None, "protocol": "tcp"}

    with distributed.LocalCluster(host="127.0.0.1", **options) as cluster:
        results = list(parallel_map(abs, range(0, -9, -1), scheduler=cluster.scheduler_address))

    assert results == list(range(9))


def test_a_cluster_without_workers_is_named(monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr("structkit.core.base.parallel._SECONDS_TO_CONNECT", 3)
    options = {"n_workers": 0, "processes": False, "dashboard_address": None, "protocol": "tcp"}

    with (
        distributed.LocalCluster(host="127.0.0.1", **options) as cluster,
        pytest.raises(UsageError, match="has no workers"),
    ):
        list(parallel_map(abs, [1], scheduler=cluster.scheduler_address))


def test_threads_come_from_the_option_then_the_environment(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert (count_threads(5), count_threads(None)) == (5, 3)
    monkeypatch.setenv("OMP_NUM_THREADS", "many")
    assert count_threads(None) >= 1


@given(st.integers(0, 30), st.integers(1, 8))
def test_shards_concatenate_to_the_whole(n_items, n_shards):
    parts = [list(Shard(i + 1, n_shards).select(lambda: range(n_items))) for i in range(n_shards)]

    assert [item for part in parts for item in part] == list(range(n_items))
    assert max(map(len, parts)) - min(map(len, parts)) <= 1


@pytest.mark.parametrize("text", ["0/2", "3/2", "1", "a/b", "1/0", "-1/2"])
def test_a_wrong_shard_is_a_usage_error(text):
    with pytest.raises(UsageError, match="not a shard"):
        Shard.parse(text)


def test_a_pipe_cannot_be_sharded():
    assert list(read_shard(lambda: "ab", None, "-")) == ["a", "b"]
    with pytest.raises(UsageError, match="cannot be a pipe"):
        read_shard(lambda: "ab", Shard.parse(" 1/2 "), "-")

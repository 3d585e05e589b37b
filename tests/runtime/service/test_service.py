import http.client
import json
import re
import subprocess
import sys
import threading
from itertools import pairwise

import grpc
import numpy as np
import pytest

from frigid import Client, InputError, Listed, ServiceError, Spectrum, Unreadable
from frigid.service.server import serving
from frigid.v1 import frigid_pb2 as pb
from frigid.v1.frigid_pb2_grpc import FrigidStub
from samples import PARACETAMOL, ROOT


@pytest.fixture(scope="module")
def address(starter):
    with serving(starter, "127.0.0.1:0") as bound:
        yield bound


def test_the_client_gets_what_the_embedded_model_gives(starter, address, paracetamol):
    wrong = Spectrum(**PARACETAMOL | {"formula": "C8H9NO3"})
    queries, options = [paracetamol, wrong, Unreadable("a", "b")], {"preset": "fast", "seed": 5}
    with Client(address) as client:
        remote = list(client.generate_many(queries, **options))
        assert remote == list(starter.generate_many(queries, **options))
        assert np.array_equal(client.fingerprint(paracetamol), starter.fingerprint(paracetamol))
        with pytest.raises(InputError, match="precursor"):
            client.generate(wrong)


def test_so_does_it_from_the_other_verbs(starter, address, paracetamol):
    given, here, there = ["COC(=O)c1ccccc1N", Listed("Oc1ccc(NC(C)=O)cc1", "APAP"), "?"], [], []
    with Client(address) as client:
        assert client.info() == starter.info()
        assert client.rank(paracetamol, given) == starter.rank(paracetamol, given)
        options = {"preset": "fast", "rounds": 2}
        streamed = client.generate(paracetamol, progress=there.append, **options)
    assert streamed == starter.generate(paracetamol, progress=here.append, **options)
    assert (len(there), there) == (2, here)


def test_a_bare_request_takes_the_defaults_and_an_empty_one_is_invalid(
    starter, address, paracetamol
):
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        generate = FrigidStub(channel).Generate
        response = generate(pb.GenerateRequest(spectrum=PARACETAMOL))
        with pytest.raises(grpc.RpcError) as refusal:
            generate(pb.GenerateRequest())
    expected = starter.generate(paracetamol).candidates
    assert [c.smiles for c in response.candidates] == [c.smiles for c in expected]
    assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_a_port_in_use_is_an_error(starter, address):
    with pytest.raises(ServiceError, match="in use"), serving(starter, address):
        pass


@pytest.mark.parametrize(("text", "cause"), [("0.0.0.0:0", "allow-remote"), ("50051", "address")])
def test_only_loopback_is_served_unasked(starter, text, cause, monkeypatch):
    monkeypatch.delattr(grpc, "server")  # Were the check to fail, still nothing would listen.
    with pytest.raises(InputError, match=cause), serving(starter, text):
        pass


def test_the_command_serves_until_it_is_terminated(paracetamol):
    command = [
        sys.executable,
        "-m",
        "frigid",
        "serve",
        "--address",
        "127.0.0.1:0",
        "--metrics",
        "127.0.0.1:0",
    ]
    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server,
        Client(server.stderr.readline().split()[-1]) as client,
    ):
        try:
            assert client.generate(paracetamol, preset="fast").candidates
            ready = json.loads(server.stderr.readline())
            metrics = http.client.HTTPConnection(ready["metrics"])
            metrics.request("GET", "/metrics")
            assert b'count{code="OK",method="Generate"} 1.0' in metrics.getresponse().read()
            started, last = threading.Event(), []
            in_hand = threading.Thread(
                target=lambda: last.append(
                    client.generate(paracetamol, progress=lambda _: started.set())
                )
            )
            in_hand.start()
            started.wait()
        finally:
            server.terminate()
        in_hand.join()
        assert not last[0].partial
        assert server.wait() == 0
        events = [json.loads(line)["event"] for line in server.stderr]
        assert (events.count("call"), events[-1]) == (2, "stopped")
        with pytest.raises(ServiceError, match="frigid serve"):
            list(client.generate_many([paracetamol]))


def test_the_generated_code_is_current(tmp_path):
    outputs = [f"--{kind}_out={tmp_path}" for kind in ("python", "pyi", "grpc_python")]
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "-Iproto", "proto/frigid/v1/frigid.proto"]
    subprocess.run([*protoc, *outputs], cwd=ROOT, check=True)
    made = {path.name: path.read_text() for path in (tmp_path / "frigid" / "v1").iterdir()}
    kept = {path.name: path.read_text() for path in (ROOT / "runtime/frigid/v1").glob("frigid_*")}
    assert made == kept, "run `make proto`"


def test_every_field_is_documented():
    lines = (ROOT / "proto/frigid/v1/frigid.proto").read_text().splitlines()
    for before, line in pairwise(lines):
        assert not re.search(r"= \d+;|^  rpc", line) or before.strip().startswith("//"), line

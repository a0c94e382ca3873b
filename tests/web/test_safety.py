"""What the server refuses, and what it leaves behind. Every request goes to a server that the test has started."""

import contextlib
import http.client
import signal
import sys

import httpx
import psutil
import pytest

from corotrace.errors import UsageError
from corotrace.web.server import serve
from corotrace.web.uploads import MAX_FILE_BYTES


@pytest.fixture(scope="module")
def opened(tmp_path_factory, write_ecgs):
    """The folder that the server opens. Beside it lie a sheet and an ECG that it was not given."""
    root = write_ecgs(tmp_path_factory.mktemp("data"), "opened/a.csv", "secret.csv")
    (root / "private.csv").write_text("label,predicted\nsecret,secret\nother,other\n")
    return root / "opened"


@pytest.fixture(scope="module")
def server(launch, opened):
    return launch(opened, "--corrections", opened.parent / "corrections")


def port_of(server):
    return httpx.URL(server.address).port


def test_it_listens_on_loopback_only(server):
    listening = [each for each in psutil.Process(server.process.pid).net_connections() if each.status == "LISTEN"]
    assert [each.laddr for each in listening] == [("127.0.0.1", port_of(server))]


@pytest.mark.parametrize("path", ["", "api/news", "api/files/0/1", "static/main.js", "results/study/report.html"])
def test_nothing_is_served_without_the_whole_token(server, path):
    root, token = server.address.split("?token=")
    for address in (root + path, f"{root}{path}?token=", f"{root}{path}?token={token[:-1]}", f"{root}é/{path}"):
        assert server.client.get(address).status_code == 403


def test_the_printed_address_gives_a_page_that_is_never_cached_framed_or_given_a_cookie(server):
    answer = server.client.get(server.address)
    assert answer.status_code == 200
    assert (answer.headers["cache-control"], answer.headers["x-frame-options"]) == ("no-store", "DENY")
    assert "default-src 'self'" in answer.headers["content-security-policy"]
    assert "set-cookie" not in answer.headers


@pytest.mark.parametrize(
    "header",
    [
        {"Host": "example.test"},
        {"Host": "localhost.example.test"},
        {"Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_another_host_or_origin_is_refused_even_with_the_token(server, header):
    assert server.client.get("api/setting").status_code == 200
    assert server.client.get("api/setting", headers=header).status_code == 403
    assert server.client.post("api/quit", headers=header).status_code == 403


def status_of(server, method, path, headers=()):
    """Sends the path as it is spelled, and no body."""
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port_of(server), timeout=120)) as connection:
        connection.request(method, server.client.base_url.path + path, headers=dict(headers))
        return connection.getresponse().status


def test_an_upload_past_the_limit_is_refused_before_any_of_it_is_sent(server):
    assert status_of(server, "PUT", "api/dropped?name=a.jpg", {"Content-Length": MAX_FILE_BYTES + 1}) == 413
    assert status_of(server, "PUT", "api/dropped?name=a.jpg", {"Transfer-Encoding": "chunked"}) == 411
    assert status_of(server, "POST", "api/jobs/save", {"Content-Length": 10**7}) == 413


def test_no_name_leads_out_of_its_folder(server, opened):
    for name in ("../out.csv", "a/../../out.csv", str(opened.parent / "out.csv"), "", "a\0b", "x" * 300):
        for place in ("api/dropped", "api/analyses/study/sheets"):
            assert server.client.put(place, params={"name": name}, content=b"x").status_code == 400
    assert not [*server.temporary.rglob("out.csv"), *opened.parent.rglob("out.csv")]
    for path in ("static/../app.py", "static/%2e%2e/app.py", "shared/../html.py", "results/study/../../private.csv"):
        assert status_of(server, "GET", path) in (400, 404)
    order = {"sheets": {}, "options": {}, "output": "../elsewhere"}
    assert server.client.post("api/analyses/study/run", json=order).status_code == 400


def test_a_study_reads_no_sheet_and_no_ecg_that_it_was_not_given(server, opened):
    secret, private = opened.parent / "secret.csv", opened.parent / "private.csv"
    for id in ("opened/../private.csv", f"opened/{private}", str(private)):
        assert server.client.post("api/analyses/study/preview", json={"sheet": id}).status_code == 400
    rows = [f"{file},{label},{label}{n}" for n in range(2) for label, file in zip("AB", ("a.csv", secret), strict=True)]
    sheet = "\n".join(["file,label,patient", *rows])
    server.client.put("api/analyses/study/sheets", params={"name": "cohort.csv"}, content=sheet)
    order = {"sheets": {"cohort": "sheets/cohort.csv"}, "options": {"folds": 2}, "output": "study"}

    check = server.client.post("api/analyses/study/check", json=order).json()
    assert [problem["row"] for problem in check["problems"]] == [3, 5]
    assert not check["ready"]
    server.client.post("api/analyses/study/run", json=order)
    assert "not among the ECGs that were chosen" in server.finish("study")["error"]
    order["options"] = {"test": str(private)}
    assert server.client.post("api/analyses/study/check", json=order).json()["error"] == 'There is no option "test".'


def test_a_folder_of_corrections_leaves_the_pages_own_folder_alone(server, opened):
    server.client.post(
        f"api/files/{server.ecgs()['a.csv']['id']}/1/change", json={"do": "judge", "verdict": "rejected"}
    )
    assert server.ecgs()["a.csv"]["verdict"] == "rejected"
    assert [path.name for path in opened.iterdir()] == ["a.csv"]
    assert len(list((opened.parent / "corrections").iterdir())) == 1


def test_a_file_that_changed_since_it_was_shown_is_not_accepted_unseen(server, opened):
    id = server.ecgs()["a.csv"]["id"]
    (opened / "a.csv").write_bytes((opened.parent / "secret.csv").read_bytes())
    answer = server.client.post(f"api/files/{id}/1/change", json={"do": "judge", "verdict": "accepted"})
    assert "has changed meanwhile" in answer.json()["error"]
    assert server.ecgs()["a.csv"]["verdict"] is None


def test_saving_replaces_nothing_and_serves_only_what_it_wrote(server, opened):
    (server.home / "mine").mkdir()
    server.client.put("api/dropped", params={"name": "b.csv"}, content=(opened / "a.csv").read_bytes() + b"\n")
    assert server.client.put("api/dropped", params={"name": "b.csv"}, content=b"other").status_code == 400
    server.ecgs()
    assert "already" in server.client.post("api/jobs/save", json={"name": "mine"}).json()["error"]
    server.client.post("api/jobs/save", json={"name": "new"})
    assert server.finish("save")["state"] == "done"
    (server.home / "new/notes.txt").write_text("mine")
    statuses = [server.client.get(f"results/save/{name}").status_code for name in ("report.html", "notes.txt")]
    assert statuses == [200, 404]


def test_a_reader_that_dies_does_not_take_the_server_with_it(server, opened):
    for worker in (workers := server.workers()):
        worker.kill()
    server.outlive(workers)
    server.client.put("api/dropped", params={"name": "c.csv"}, content=(opened / "a.csv").read_bytes() + b"\n\n")
    assert server.ecgs()["c.csv"]["predicted"]


def test_a_port_in_use_is_named(server):
    with pytest.raises(UsageError, match=f"cannot listen on port {port_of(server)}"):
        serve(port=port_of(server))


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_uploads_and_workers_are_gone_however_the_server_ends(launch, ending):
    server = launch()
    server.client.put("api/dropped", params={"name": "patient.jpg"}, content=b"private")
    assert list(server.temporary.rglob("patient.jpg"))
    workers = server.workers()
    assert workers
    server.process.send_signal(getattr(signal, ending))
    assert server.process.wait() == (0 if ending == "SIGINT" else -signal.SIGKILL)
    server.outlive(workers, "corotrace-*")

import http.client
import json
from urllib.parse import urlsplit

import pytest
from deliver.surveys import ground, standings

import overbore
from overbore.errors import UsageError
from overbore.results import journal
from overbore.results.decisions import assess


@pytest.fixture
def review(day):
    with overbore.review(day.path, reviewer="Ana") as running:
        yield running


def call(review, path="", body=None, secret=None, **headers):
    address = urlsplit(review.url)
    connection = http.client.HTTPConnection(address.hostname, address.port)
    headers = {"Content-Type": "application/json"} | headers
    connection.request("POST" if body else "GET", (secret or address.path) + path, body and json.dumps(body), headers)
    response = connection.getresponse()
    content = response.read()
    connection.close()
    return response.status, content


def test_only_a_page_with_the_secret_address_reads_or_decides(review, day):
    assert review.server.socket.getsockname()[0] == "127.0.0.1"
    rejection = {"action": "reject", "who": "Ana", "key": assess(day)["line 2"][0].key}
    photo = f"sources/{day.evidence('down').path.name}/photos/0.jpg"
    wrong = [
        {"secret": "/"},
        {"secret": "/guess/"},
        {"Host": "other.test"},
        {"Origin": "http://other.test"},
        {"Origin": "null"},
    ]
    for asked in (["", None], [photo, None], ["decisions", rejection]):
        assert [call(review, *asked, **how)[0] for how in wrong] == [403] * 5
    assert call(review, "decisions", rejection, **{"Content-Type": "text/plain"})[0] == 415
    assert journal.read(day.path) == []
    assert call(review, photo)[0] == call(review, "decisions", rejection)[0] == 200
    assert len(journal.read(day.path)) == 1


def test_only_the_folders_pictures_are_served(review, day):
    (day.path.parent / "private.jpg").write_bytes(b"private")
    for path in ("run.json", "report/../../private.jpg", "report/..%2F..%2Fprivate.jpg", "report/../run.json"):
        assert call(review, path)[0] == 404


@pytest.mark.parametrize(
    ("request_", "problem"),
    [
        ({"action": "accept", "key": "gone"}, "no longer there"),
        ({"action": "accept", "key": "gone", "who": " "}, "who"),
        ({"action": "undo", "decision": "none"}, "does not stand"),
        ({"action": "add", "source": "down", "kind": "crack"}, "no position"),
        ({"action": "add", "source": "down", "kind": "crack", "start_m": 17}, "no run reached"),
        ({"action": "add", "source": "line 2", "kind": "void", "start_m": 400}, "does not reach"),
        ({"action": "add", "source": "frames", "kind": "crack", "photo": "../../run.json"}, "no image"),
    ],
)
def test_a_faulty_request_is_explained_and_stores_nothing(review, day, request_, problem):
    status, content = call(review, "decisions", {"who": "Ana"} | request_)
    assert status in (400, 409) and problem in json.loads(content)["error"]
    assert journal.read(day.path) == []


def test_added_findings_land_on_the_right_run_and_get_coordinates(review, day):
    added = {"action": "add", "who": "Ana"}
    call(review, "decisions", added | {"source": "down", "kind": "crack", "start_m": 28, "angle_deg": 90})
    assert standings(day, "up")[-1] == ("crack", 2, "act") and assess(day)["up"][-1].finding.angle_deg == 270
    call(review, "decisions", added | {"source": "line 2", "kind": "void", "start_m": 6, "end_m": 4})
    finding = assess(day)["line 2"][-1].finding
    assert (finding.latitude, finding.longitude) == pytest.approx(ground(5, -6), abs=1e-7)


def test_a_port_in_use_is_named(review, day):
    with pytest.raises(UsageError, match="not free"):
        overbore.review(day.path, port=review.server.port)

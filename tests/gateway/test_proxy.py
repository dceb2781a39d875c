import gzip
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from supervisor.gateway.front import Rider
from tests.gateway.provider import MODEL, TOKENS, answer, ask, error, event, messages, send
from tests.gateway.rig import PATHS, until, url


def test_a_gateway_without_traffic_loads_no_server():
    code = (
        "import sys; from supervisor.gateway.front import Gateway, Rider\n"
        "gateway = Gateway('pace', {}, print); gateway.open_lane(Rider('a')).close()\n"
        "gateway.close(); print({'aiohttp', 'asyncio', 'genai_prices'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code]) == b"set()\n"


@pytest.mark.parametrize("streams", [True, False])
@pytest.mark.parametrize("api", PATHS)
def test_the_child_gets_the_providers_bytes_and_usage_is_counted(rig, api, streams):
    rig = rig()
    body = {"model": MODEL if api == "messages" else "gpt-4o", "stream": streams}
    target = url(rig.lane, api)
    if not streams:
        target = target.replace("streamGenerateContent?alt=sse", "generateContent")
    events, whole = messages(target, body)
    assert ask(target, body).data == (b"".join(map(event, events)) if streams else json.dumps(whole).encode())
    traffic = rig.lane.close()
    [record] = rig.records
    counts = record.input_tokens, record.cache_read_tokens, record.cache_write_tokens, record.output_tokens
    assert counts == (100, 20, 0, 30)
    assert (traffic.tokens, traffic.failure, traffic.held_seconds) == (TOKENS, None, 0)
    assert 0.0001 < traffic.cost_usd == record.cost_usd < 0.001


@pytest.mark.parametrize("mode", ["pace", "record"])
@pytest.mark.parametrize("api", PATHS)
def test_an_event_arrives_before_the_next_is_sent(rig, api, mode):
    seen = threading.Event()
    rig = rig(answer(seen.wait), mode=mode)
    connection = send(url(rig.lane, api))
    response = connection.getresponse()
    assert response.readline().startswith(b"data: {")
    seen.set()
    assert b"data: {" in response.read()
    connection.close()


def test_events_split_anywhere_are_read(rig):
    def dribble(request):
        request.begin()
        for byte in b"".join(map(event, messages(request.path, request.json)[0])).replace(b"\n", b"\r\n"):
            request.chunk(bytes([byte]))
        request.wfile.write(b"0\r\n\r\n")

    rig = rig(dribble)
    assert b"usage" not in rig.ask("chat").data
    assert rig.lane.close().tokens == TOKENS


def test_chat_usage_is_shown_to_a_child_that_asked(rig):
    body = {"model": "gpt-4o", "stream": True, "stream_options": {"include_usage": True}}
    assert b"prompt_tokens" in rig().ask("chat", body).data


def test_a_server_that_refuses_stream_options_gets_the_childs_own_body(rig):
    rig = rig(error(400, message="unknown field stream_options"))
    assert [rig.ask("chat").status for _ in range(2)] == [200, 200]
    assert [b"stream_options" in body for *_, body in rig.provider.requests] == [True, False, False]
    traffic = rig.lane.close()
    assert (traffic.tokens, traffic.unmetered, traffic.failure) == (None, 2, None)


def test_an_error_that_only_echoes_stream_options_does_not_end_metering(rig):
    rig = rig(*[lambda request: request.reply(422, request.body)] * 2)
    assert [rig.ask("chat").status for _ in range(2)] == [422, 200]
    assert rig.lane.close().tokens == TOKENS


def test_large_and_compressed_bodies(rig):
    whole = json.dumps(messages("", {"model": MODEL})[1] | {"text": "x" * 3_000_000}).encode()
    rig = rig(then=lambda request: request.reply(200, gzip.compress(whole), {"content-encoding": "gzip"}))
    large = json.dumps({"model": MODEL, "text": "y" * 20_000_000}).encode()
    packed = gzip.compress(b'{"model": "m"}')
    assert rig.ask(body=large).data == whole
    assert rig.ask(body=packed, headers={"content-encoding": "gzip"}).getheader("content-encoding") is None
    assert [body for *_, body in rig.provider.requests] == [large, packed]
    assert rig.lane.close().tokens == 2 * TOKENS


def test_many_streams_are_open_at_once(rig):
    rig = rig(then=answer(threading.Barrier(110, timeout=30).wait))
    with ThreadPoolExecutor(110) as pool:
        assert all(b"message_stop" in got.data for got in pool.map(lambda _: rig.ask(), range(110)))
    assert rig.lane.close().tokens == 110 * TOKENS


@pytest.mark.parametrize("who", ["child", "lane", "gateway"])
def test_hanging_up_reaches_the_provider(rig, who):
    gone = threading.Event()

    def endless(request):
        request.begin()
        request.chunk(event(messages("", request.json)[0][0]))
        request.rfile.read(1)
        gone.set()

    rig = rig(endless)
    connection = send(url(rig.lane))
    response = connection.getresponse()
    response.readline()
    for thing in {"child": (response, connection), "lane": (rig.lane,), "gateway": (rig.gateway,)}[who]:
        thing.close()
    assert gone.wait(20)
    traffic = rig.lane.close()
    assert (traffic.tokens, traffic.failure) == (121, None)
    assert [record.error for record in rig.records] == ["the agent hung up"]
    connection.close()


def test_a_held_request_that_is_abandoned_is_dropped(rig):
    rig = rig(error(429, headers={"retry-after": 60}))
    connection = send(url(rig.lane))
    until(lambda: rig.gateway.pressure() == (0, 1) and rig.lane.held_seconds() > 0.01)
    connection.close()
    until(lambda: rig.gateway.pressure().held == 0)
    assert rig.lane.close().requests == 1


def test_a_closed_url_is_dead_until_reopened(rig):
    rig = rig()
    rig.ask()
    rig.lane.close()
    assert rig.ask().status == 404
    lane = rig.lane.reopen(Rider("b", 2))
    assert rig.ask().status == 200
    assert lane.close().requests == 1
    assert [(record.task, record.attempt) for record in rig.records] == [("a", 1), ("b", 2)]

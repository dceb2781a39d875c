import asyncio
import json

import pytest

from supervisor.agents.acp.wire import Wire


def test_messages_larger_than_the_pipe_arrive_whole_and_in_order(tmp_path):
    messages = [{"id": number, "text": "x" * 300_000} for number in range(3)]

    async def converse():
        wire = Wire(tmp_path / "input", asyncio.get_running_loop())
        with wire.path.open("rb") as reader:
            reading = asyncio.to_thread(lambda: [json.loads(reader.readline()) for _ in messages])
            *_, read = await asyncio.gather(*map(wire.send, messages), reading)
        with pytest.raises(ConnectionError):
            await wire.send({})
        await wire.close()
        return read

    assert asyncio.run(converse()) == messages


def test_sending_to_a_pipe_that_nobody_empties_ends_with_the_process(tmp_path):
    async def converse():
        wire = Wire(tmp_path / "input", asyncio.get_running_loop())
        with wire.path.open("rb"), pytest.raises(ConnectionError):
            asyncio.get_running_loop().call_soon(wire.hand, None)
            await asyncio.wait_for(wire.send({"text": "x" * 2_000_000}), 60)
        await wire.close()

    asyncio.run(converse())

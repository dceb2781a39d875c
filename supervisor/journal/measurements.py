"""What the journal holds of model traffic and of the machine."""

import msgspec


class RequestRecord(msgspec.Struct):
    """One try at the provider. It holds no credential and no body."""

    task: str
    attempt: int
    #: When it went upstream, after `waited` seconds in the gateway.
    time: float
    waited: float
    duration: float
    #: None if no answer came.
    status: int | None
    api: str
    model: str | None = None
    request_bytes: int = 0
    response_bytes: int = 0
    #: Fresh input, apart from what the cache gave or took. None where the provider did not say.
    input_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    #: Set for any failure, also one inside a 200.
    error: str | None = None


class TrafficRecord(msgspec.Struct):
    """The sum of one attempt's requests."""

    requests: int = 0
    rate_limited: int = 0
    #: Of the requests whose usage and price are known; None if there are none such.
    tokens: int | None = None
    cost_usd: float | None = None
    #: How many answered requests those two leave out.
    unmetered: int = 0
    unpriced: int = 0
    #: Wall time with a request upstream; and with one held by the gateway.
    request_seconds: float = 0.0
    held_seconds: float = 0.0
    #: Why the last request failed, if it did, and whether trying again cannot help.
    failure: str | None = None
    hopeless: bool = False


class LoadRecord(msgspec.Struct):
    """A sample of the supervisor's whole process tree, and of the machine."""

    time: float
    children: int
    processes: int
    rss_bytes: int
    #: Cores in use since the last sample, by the tree and by everything, of `cores`.
    own_cpu: float
    all_cpu: float
    cores: int
    available_bytes: int


class JobsRecord(msgspec.Struct):
    """A decision of `jobs: auto`."""

    time: float
    jobs: int
    why: str

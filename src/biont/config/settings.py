"""Every setting, with its default and its meaning."""

import ipaddress
import re
import zoneinfo
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _as_list(value: object) -> object:
    return [name.strip() for name in value.split(",") if name.strip()] if isinstance(value, str) else value


def _no_switch(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be an amount of dollars")
    return value


Caseless = BeforeValidator(_lower)
Chain = Annotated[list[str], BeforeValidator(_as_list)]
Dollars = Annotated[float, Field(ge=0, le=1e9), BeforeValidator(_no_switch)]
Temperature = Annotated[float, Field(ge=0, le=2)]
Provider = Literal["anthropic", "openai-chat", "openai-responses", "google", "vertex", "openrouter"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, validate_default=True)

    @model_validator(mode="before")
    @classmethod
    def _ignore_letter_case(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        lowered = {key.lower(): value for key, value in values.items()}
        if len(lowered) < len(values):
            raise ValueError("a setting is given twice, in different letter case")
        return lowered


class Price(Section):
    input: Dollars = Field(description="USD per million input tokens.")
    output: Dollars = Field(description="USD per million output tokens.")
    cache_read: Dollars | None = Field(None, description="For cached input. Unset: the input price.")
    cache_write: Dollars | None = Field(None, description="For input written to the cache. Unset: 1.25 x input.")


class ModelEntry(Section):
    provider: Annotated[Provider, Caseless] = Field("openai-chat", description="The wire format.")
    id: str = Field(min_length=1, description="The model's name at the provider.")
    base_url: str | None = Field(None, pattern=r"^https?://[^/\s]+", description="Unset: the provider's own service.")
    api_key_env: str | None = Field(None, description="The environment variable that holds the key.")
    context: int | None = Field(None, ge=512, description="The window in tokens.")
    price: Price | None = Field(None, description="Unset: the published price, if there is one.")
    local: bool | None = Field(None, description="Unset: true if `base_url` is a loopback or private address.")


class Roles(Section):
    main: Chain = Field([], description="The model for work, then its fallbacks. Unset: chosen by your key.")
    light: Chain = Field([], description="For cheap calls. Unset: the provider's light model, else the main one.")
    reasoning: Chain = Field([], description="For hard questions. Unset: the main chain.")
    vision: Chain = Field([], description="For requests that hold images. Unset: the main chain.")
    local: Chain = Field([], description="Used when there is no key, or when cloud models are off.")


class Gateway(Section):
    mode: Annotated[Literal["auto", "cloud", "local", "offline"], Caseless] = Field(
        "auto", description="Which models may be used: `auto`, `cloud`, `local` or `offline`."
    )
    cloud: bool = Field(True, description="False rules out cloud models in every mode.")
    temperature: Temperature | None = Field(None, description="Unset: the mind's choice, else the provider's.")
    max_output_tokens: int = Field(4096, ge=256, le=128_000, description="The most that one call may write.")
    timeout_seconds: float = Field(300, gt=0, description="For one call to a cloud model.")
    local_timeout_seconds: float = Field(1800, gt=0, description="For one call to a local model.")
    retries: int = Field(2, ge=0, le=10, description="Further passes over a chain that is down.")
    retry_seconds: float = Field(1, ge=0, description="The gap before the first retry; it grows fourfold.")


class Budget(Section):
    daily: Dollars = Field(20, description="USD per creature per UTC day, unless the creature has its own cap.")
    wake: Dollars = Field(5, description="USD per wake.")
    total: Dollars | None = Field(None, description="USD for all creatures, ever. Also `TOTAL_BUDGET`.")
    free_tokens: int = Field(5_000_000, ge=0, description="Tokens per creature per day on free models.")
    held_back: float = Field(0.05, ge=0, le=0.5, description="The share of a day kept for dreams and your messages.")
    background: float = Field(0.1, ge=0, le=1, description="The share of a day that background thought may use.")


class Life(Section):
    max_rounds: int = Field(200, ge=1, description="Model calls in a wake; the work goes on in a fresh one.")
    max_awake: int = Field(64, ge=1, description="Creatures awake at once; the others wait their turn.")
    hang_seconds: float = Field(300, gt=0, description="A mind that is silent for this long is ended.")
    max_crashes: int = Field(5, ge=1, description="Crashes in a row before a creature is `failed`.")


class Sandbox(Section):
    backend: Annotated[Literal["bubblewrap", "docker", "podman", "kubernetes", "none"], Caseless] = Field(
        "bubblewrap", description="`none` runs minds with your own rights, which voids every promise."
    )
    memory_mb: int = Field(6144, ge=64, description="For all processes of a run together.")
    processes: int = Field(1024, ge=8, description="Processes and threads in a run.")
    cpu_seconds: int = Field(14_400, ge=1, description="Processor time for a run.")
    disk_mb: int = Field(20_480, ge=1, description="For everything that a creature can write.")


class Containers(Section):
    socket: str = Field("", max_length=107, description="The engine's Unix socket. Empty: where it usually is.")
    image: str = Field(
        "",
        pattern=r"^([a-z0-9][\w./:@-]*)?$",
        max_length=400,
        description="What sandboxes start from. Empty: Python's slim image.",
    )
    build_network: str = Field("", max_length=200, description="The engine's network for builds. Empty: its usual.")
    build_seconds: float = Field(1800, gt=0, description="For fetching or building one image.")
    inside: bool = Field(False, description="Whether the host is itself in one of the engine's containers.")


class Kubernetes(Section):
    image: str = Field("python:3.11-bookworm", min_length=1, description="Of a run: Python 3.11 or later, and bash.")
    address: str = Field("", description="The IP address at which pods reach the host.")
    port: int = Field(7771, ge=1, le=65535, description="The one port that the NetworkPolicy allows.")
    api: str = Field("https://kubernetes.default.svc", description="The API server.")
    credentials: str = Field(
        "/var/run/secrets/kubernetes.io/serviceaccount", description="A folder with token, namespace and ca.crt."
    )
    claim: str = Field("biont-homes", description="The volume that the host shares with its pods.")
    shared: dict[str, str] = Field(
        {name: name for name in ("creatures", "runs", "kit", "profiles")},
        description="The host's folders that are on it, from the home or in full, each with its subpath.",
    )
    cpu_request: float = Field(0.1, ge=0.001, description="Cores that a pod is sure of.")
    cpu_limit: float = Field(2, ge=0.01, description="Cores that a pod may use.")
    memory_request_mb: int = Field(128, ge=1, description="Memory that a pod is sure of.")
    trial_pods: int = Field(8, ge=1, le=256, description="Runs of one trial at once.")
    start_seconds: float = Field(600, gt=0, description="For a pod to find a node, pull its image and start.")
    node_selector: dict[str, str] = Field({}, description="Labels of the nodes that runs may use.")
    runtime_class: str = Field("", description="For runs, such as gVisor's.")
    pull_secret: str = Field("", description="For an image in a private registry.")
    open_network: bool = Field(False, description="Run even where no NetworkPolicy holds a pod in.")


class Programs(Section):
    at_once: int = Field(
        4, ge=1, le=32, description="Services and jobs of one creature. They share out a run's memory and processes."
    )
    max_failures: int = Field(5, ge=1, le=100, description="In a row, before the host gives a service up.")
    wake_seconds: float = Field(300, ge=1, description="The least time between two wakes by one service.")
    domain: str = Field(
        "localhost", pattern=r"^[a-z0-9][a-z0-9.-]{0,200}$", description="Each service is opened at a name under this."
    )


class Network(Section):
    mode: Annotated[Literal["public", "listed", "none"], Caseless] = Field(
        "public", description="For a creature that has no mode of its own: `public`, `listed` or `none`."
    )


class Browser(Section):
    max_open: int = Field(3, ge=1, description="Browsers open at once, across creatures.")
    idle_seconds: float = Field(300, gt=0, description="An unused browser closes after this long.")
    action_seconds: float = Field(45, gt=0, description="A page that takes longer over one action has hung.")


class Mcp(Section):
    start_seconds: float = Field(90, gt=0, description="For a server to start and list its tools, downloads included.")
    call_seconds: float = Field(120, gt=0, description="A server that takes longer over one call has hung.")
    idle_seconds: float = Field(300, gt=0, description="An unused server is ended after this long.")
    max_open: int = Field(16, ge=1, description="Servers running or connected at once, across creatures.")


class Search(Section):
    engine: Annotated[Literal["duckduckgo", "searxng", "provider"], Caseless] = Field(
        "duckduckgo", description="`duckduckgo`, which needs no key, `searxng`, or the light model's `provider`."
    )
    url: str | None = Field(None, pattern=r"^https?://[^/\s]+[^?#\s]*$", description="The engine's. SearXNG needs one.")

    @model_validator(mode="after")
    def _searxng_has_an_address(self) -> Self:
        if self.engine == "searxng" and not self.url:
            raise ValueError("set search.url to your SearXNG's address first")
        return self

    @property
    def address(self) -> str:
        if self.engine == "searxng":
            return f"{(self.url or '').rstrip('/').removesuffix('/search')}/search"
        return self.url or "https://html.duckduckgo.com/html/"


class Coder(Section):
    command: str = Field(
        'claude -p "$INSTRUCTION" --dangerously-skip-permissions',
        min_length=1,
        description="The coding agent's shell command, which runs in the sandbox with the job in `$INSTRUCTION`.",
    )
    seconds: float = Field(1800, gt=0, description="Wall time for one job, up to `commands.max_seconds`.")


class Mqtt(Section):
    gap_seconds: float = Field(60, ge=0, description="The least time between two wakes of a creature by its topics.")
    retry_seconds: float = Field(1, gt=0, description="The gap after a lost connection; it doubles, up to a minute.")


def _ipv4(text: str) -> str:
    return str(ipaddress.IPv4Address(text.strip()))


class Devices(Section):
    bind: Annotated[str, AfterValidator(_ipv4)] = Field(
        "0.0.0.0", description="Where the host listens for devices, once one is paired."
    )
    port: int = Field(7772, ge=0, le=65_535, description="For K10s. After a change, flash them again.")
    xiaozhi_port: int = Field(7773, ge=0, le=65_535, description="For xiaozhi devices, whose setup address holds it.")
    debounce_seconds: float = Field(0.5, ge=0, le=60, description="What a device senses within this is one message.")
    gap_seconds: float = Field(5, ge=0, le=3600, description="The least time between two wakes by one device.")
    per_hour: int = Field(30, ge=0, description="Wakes by one device in an hour. What it senses after that waits.")
    heartbeat_seconds: float = Field(10, ge=0.1, le=60, description="How often a K10 reports, with its readings.")
    trial_seconds: float = Field(120, ge=1, le=3600, description="For new firmware to connect, or be rolled back.")


class Mail(Section):
    per_day: int = Field(
        30, ge=2, le=1000, description="Wakes of a creature by its neighbours in 24 hours, and posts that it may write."
    )
    chain: int = Field(10, ge=1, description="Letters that may lead to one another without a pause or a word from you.")


class Commands(Section):
    seconds: float = Field(120, gt=0, description="Wall time for a command, unless the call asks for more.")
    memory_mb: int = Field(500, ge=1, description="Memory for a command, unless the call asks for more.")
    silent_seconds: float = Field(15, gt=0, description="How long a command may keep a core busy without output.")
    max_seconds: float = Field(3600, gt=0, description="The most time that a call may ask for.")
    max_memory_mb: int = Field(4096, ge=1, description="The most memory that a call may ask for.")


class Embedded(Section):
    context: int = Field(8192, ge=1024, description="The embedded model's window in tokens.")
    threads: int | None = Field(None, ge=1, description="Cores that it may use. Unset: all of them.")
    idle_seconds: float = Field(600, gt=0, description="It leaves memory after this long without a call.")


class Recall(Section):
    model: str = Field(
        "Xenova/all-MiniLM-L6-v2",
        description="The embedding model: a Hugging Face repository or a folder's full path. Empty: words alone.",
    )
    idle_seconds: float = Field(300, gt=0, description="The model and the indexes leave memory after this long unused.")


class Dreams(Section):
    budget: Dollars = Field(1, description="USD per dream.")
    max_rounds: int = Field(12, ge=1, description="Model calls in a dream.")
    max_seconds: float = Field(3600, gt=0, description="Wall time for a dream. Messages wait for it to end.")


class Evolution(Section):
    runs: int = Field(3, ge=1, le=20, description="Runs of each task by each side of a trial.")
    trial_budget: Dollars = Field(20, description="USD per trial.")
    revision_budget: Dollars = Field(3, description="USD for one self-evaluation and the practice before it.")
    daily_share: float = Field(
        0.5, gt=0, le=1, description="Evolution rests once it has used this much of a day's cap."
    )
    task_rounds: int = Field(30, ge=1, description="Model calls for one message of a task.")
    practice_tasks: int = Field(10, ge=0, description="Practice tasks tried before a self-evaluation.")
    vitals_seconds: float = Field(60, gt=0, description="For each part of a candidate's vitals.")
    probation_wakes: int = Field(3, ge=1, description="Sound wakes with a model call before a new mind is stable.")
    worn_after: int = Field(20, ge=1, description="Trials on one suite after which you are told to renew it.")
    advisers: Chain = Field([], description="Models that each add an opinion to a proposal. It is advice only.")


class Schedules(Section):
    max_own: int = Field(25, ge=0, description="Schedules and watchers that a creature may set for itself.")
    shortest_seconds: float = Field(300, ge=1, description="The least time between two slots of one that it sets.")
    at_once: int = Field(8, ge=1, description="Scheduled commands and tools running at once; others wait their turn.")
    webhook_per_hour: int = Field(60, ge=1, description="Deliveries that one webhook accepts.")
    webhook_waiting: int = Field(10, ge=1, description="Unanswered deliveries of one webhook; more are refused.")


class Copies(Section):
    max_mb: int = Field(51_200, ge=1, description="The most that a fork, an export or a backup may hold, unpacked.")


class Retention(Section):
    days: float = Field(90, ge=1, description="How long calls, their results and memory's history are kept.")
    journal_mb: float = Field(500, gt=0, description="Past this much of them for one creature, the oldest go sooner.")


def _hours(text: str) -> str:
    text = "".join(text.lower().split()) or "off"
    if not re.fullmatch(r"off|([01]?[0-9]|2[0-3]):[0-5][0-9]-(([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00)", text):
        raise ValueError("write it like 22:00-08:00, or off")
    return text


def _zone(name: str) -> str:
    try:
        return zoneinfo.ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError("is no time zone; write it like Europe/Berlin") from None


class Telegram(Section):
    api_url: str = Field("https://api.telegram.org", pattern=r"^https?://[^/\s]+", description="The Bot API's address.")
    quiet_hours: Annotated[str, AfterValidator(_hours)] = Field(
        "22:00-08:00", description="When a creature's unasked words are held. `off`: never."
    )
    timezone: Annotated[str, AfterValidator(_zone)] | None = Field(None, description="Unset: the host's own.")
    unasked_per_hour: int = Field(4, ge=0, description="Unasked messages from one creature; more are held.")
    poll_seconds: int = Field(25, ge=1, le=50, description="How long one poll waits for news.")
    timeout_seconds: float = Field(20, gt=0, description="For an answer, beyond a poll's own wait.")
    retry_seconds: float = Field(1, gt=0, description="The gap after a failure; it doubles, up to a minute.")


class Voice(Section):
    whisper: Annotated[str, AfterValidator(str.strip)] = Field(
        "openai/whisper-base", min_length=1, description="It hears: a Hugging Face repository or a folder's full path."
    )
    language: Annotated[str, Caseless] = Field(
        "", pattern=r"^([a-z]{2,3})?$", description="What is spoken to it, such as `en`. Empty: it is told by ear."
    )
    piper: Annotated[str, AfterValidator(str.strip)] = Field(
        "en_US-ljspeech-medium",
        description="It speaks: a Piper voice or an `.onnx` file's full path. Empty: no speech.",
    )
    max_seconds: float = Field(300, ge=1, le=3600, description="The longest recording that is transcribed.")
    spoken_characters: int = Field(600, ge=40, le=4000, description="How much of a reply is read aloud.")
    per_hour: int = Field(60, ge=0, description="Spoken messages from one device in an hour. More are refused.")
    listen_seconds: float = Field(
        60, gt=0, description="A xiaozhi device that listens in vain for so long is hung up on."
    )
    idle_seconds: float = Field(300, gt=0, description="The models leave memory after this long unused.")


class Skills(Section):
    intuition: bool = Field(True, description="Whether procedures are learned, and run on requests that fit them.")
    install: Annotated[Literal["allow", "ask", "listed", "never"], Caseless] = Field(
        "ask", description="For a package that a tool imports and lacks: `allow`, `ask`, `listed` or `never`."
    )
    packages: Chain = Field([], description="Those that are installed without asking, under `ask` and `listed`.")
    hours: Annotated[str, AfterValidator(_hours)] = Field(
        "22:00-08:00", description="When creatures may invent. `00:00-24:00`: at any time. `off`: never."
    )
    timezone: Annotated[str, AfterValidator(_zone)] | None = Field(None, description="Unset: the host's own.")
    quiet_load: float = Field(0.5, ge=0, description="The machine is quiet below this load average for each core.")
    max_inventions: int = Field(3, ge=0, le=20, description="Inventions of one creature that may wait for you.")


class GitHub(Section):
    api_url: str = Field("https://api.github.com", pattern=r"^https?://[^@\s]+$", description="The REST API's address.")
    git_url: str = Field("https://github.com", pattern=r"^https?://[^@\s]+$", description="Where git finds OWNER/REPO.")


class Genomes(Section):
    owner: str = Field(
        "", pattern=r"^([A-Za-z0-9][\w-]{0,38})?$", description="The GitHub owner whose repositories a bare name means."
    )


def _ordered(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError("give the lowest value first")
    return bounds


class Host(Section):
    port: int = Field(7770, ge=0, le=65_535, description="0 picks a free one.")
    bind: str = Field("127.0.0.1", description="Any address but loopback needs `public_names`.")
    public_names: Chain = Field([], description="Host names, besides loopback, under which the host may be reached.")
    traces: str = Field(
        "", pattern=r"^(https?://\S+)?$", description="An OTLP address for spans, like http://127.0.0.1:4318/v1/traces."
    )

    @model_validator(mode="after")
    def _public_bind_is_deliberate(self) -> Self:
        if not ipaddress.ip_address(self.bind).is_loopback and not self.public_names:
            raise ValueError(
                f"bind = {self.bind} opens the host to the network. Use an SSH tunnel, or list the names that "
                "it is reached by in host.public_names; the token is required either way"
            )
        return self


class Settings(Section):
    models: dict[str, ModelEntry] = {}
    roles: Roles = Roles.model_validate({})
    gateway: Gateway = Gateway.model_validate({})
    budget: Budget = Budget.model_validate({})
    life: Life = Life.model_validate({})
    sandbox: Sandbox = Sandbox.model_validate({})
    containers: Containers = Containers.model_validate({})
    kubernetes: Kubernetes = Kubernetes.model_validate({})
    services: Programs = Programs.model_validate({})
    network: Network = Network.model_validate({})
    search: Search = Search.model_validate({})
    mqtt: Mqtt = Mqtt.model_validate({})
    devices: Devices = Devices.model_validate({})
    mail: Mail = Mail.model_validate({})
    coder: Coder = Coder.model_validate({})
    browser: Browser = Browser.model_validate({})
    mcp: Mcp = Mcp.model_validate({})
    commands: Commands = Commands.model_validate({})
    embedded: Embedded = Embedded.model_validate({})
    recall: Recall = Recall.model_validate({})
    dreams: Dreams = Dreams.model_validate({})
    evolution: Evolution = Evolution.model_validate({})
    schedules: Schedules = Schedules.model_validate({})
    retention: Retention = Retention.model_validate({})
    copies: Copies = Copies.model_validate({})
    telegram: Telegram = Telegram.model_validate({})
    voice: Voice = Voice.model_validate({})
    skills: Skills = Skills.model_validate({})
    github: GitHub = GitHub.model_validate({})
    genomes: Genomes = Genomes.model_validate({})
    bounds: dict[Annotated[str, Caseless], Annotated[tuple[float, float], AfterValidator(_ordered)]] = Field(
        default={},
        description="The lowest and highest value of whatever a mind may tune, such as the dreamer's rhythms.",
    )
    host: Host = Host.model_validate({})

"""The settings in `legajo.toml`. Every key is optional, and an unknown one is an error."""

import difflib
import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from legajo.core.access import base_name, department_name, lineage
from legajo.core.text import decode
from legajo.errors import ConfigError, UnreadableDocument

SETTINGS_FILE = "legajo.toml"
DATABASE_FILE = "legajo.db"
NOTES_FOLDER = "notes"
INDEX_FOLDER = ".index"
DEFAULT_EMBEDDER = "ibm-granite/granite-embedding-107m-multilingual"
DEFAULT_RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
DEFAULT_ENTAILMENT = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
OLLAMA_PORT = 11434
OLLAMA_CONTEXT_TOKENS = 4096
# Pydantic puts the member of a union that it tried in a fault's location: `str`, `list[str]`.
_UNION_MEMBER = re.compile(r"(?:str|int|float|bool|bytes|datetime|date)$|[a-z-]+\[")

Mode = Literal["keyword", "semantic", "hybrid"]
Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[int, Field(ge=1)]
DepartmentName = Annotated[str, AfterValidator(department_name)]
BaseName = Annotated[str, AfterValidator(base_name)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _suggest_nearest_key(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                nearest = difflib.get_close_matches(str(key).lower(), cls.model_fields, n=1, cutoff=0)[0]
                raise ValueError(f'unknown key "{key}". Did you mean "{nearest}"? Keys: {", ".join(cls.model_fields)}')
        return given


class EmbedderSettings(Section):
    model: str = DEFAULT_EMBEDDER
    onnx_file: str | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    query_prefix: str | None = None
    passage_prefix: str | None = None
    pooling: Literal["cls", "mean"] | None = None


class RerankerSettings(Section):
    model: str = DEFAULT_RERANKER
    onnx_file: str | None = None
    base_url: str | None = None
    api_key_env: str | None = None


class EntailmentSettings(Section):
    enabled: bool = True
    model: str = DEFAULT_ENTAILMENT
    onnx_file: str | None = None


class SearchSettings(Section):
    mode: Mode = "hybrid"
    rerank: bool = True
    graph: bool = True
    threshold: Share = 0.5


class DepartmentSettings(Section):
    max_chars_per_note: Positive | None = None


class BaseSettings(Section):
    description: str = ""
    aliases: dict[str, str] = {}
    """Another name for a document, as `LSC = "ley-sociedades-de-capital.md"`."""


class CountPolicy(Section):
    default: Positive = 5
    max: Annotated[int, Field(ge=1, le=100)] = 20


class ThresholdPolicy(Section):
    default: Share = 0.5
    min: Share = 0.05


class RetrievalPolicy(Section):
    """The model may move `count` and `threshold` within these bounds, and nothing else."""

    mode: Mode | None = None
    rerank: bool | None = None
    graph: bool | None = None
    count: CountPolicy = Field(default_factory=CountPolicy)
    max_passages: Positive = 30
    threshold: ThresholdPolicy = Field(default_factory=ThresholdPolicy)

    @model_validator(mode="after")
    def _defaults_within_bounds(self) -> Self:
        # A bound given alone pulls the default with it; only two given values can contradict each other.
        if "default" in self.count.model_fields_set and self.count.default > self.count.max:
            raise ValueError("count.default is over count.max")
        if "default" in self.threshold.model_fields_set and self.threshold.default < self.threshold.min:
            raise ValueError("threshold.default is under threshold.min")
        return self


class ChatSettings(Section):
    """A language model: `provider:name`, or a name with the address of an OpenAI-compatible server."""

    model: str | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    context_tokens: Annotated[int, Field(ge=2048)] | None = None

    @property
    def context(self) -> int | None:
        """The tokens that a request and its answer must fit in, if there is a known limit."""
        is_ollama = (self.model or "").startswith("ollama:") or f":{OLLAMA_PORT}/" in f"{self.base_url}/"
        return self.context_tokens or (OLLAMA_CONTEXT_TOKENS if is_ollama else None)

    @property
    def brief_tokens(self) -> int:
        """The budget of a brief for this model."""
        return min(2000, self.context // 6) if self.context else 2000


class AgentSettings(ChatSettings):
    persona: str = ""
    department: DepartmentName = ""
    memory: Literal["off", "read", "write"] = "write"
    bases: list[BaseName] = []
    show_sources: bool = True
    source_style: Literal["tags", "list", "cards"] = "tags"
    retrieval: Literal["agentic", "fixed"] = "agentic"
    max_turns: Positive = 8
    max_tool_errors: Positive = 3
    search: RetrievalPolicy = Field(default_factory=RetrievalPolicy)


class GateSettings(Section):
    threshold: Share = 0.4
    checks: list[str] = []
    """The user's own checks, each as `module:function` or the name of a `legajo.checks` entry point."""
    judge: bool = False


class TaskSettings(Section):
    max_attempts: Positive = 3
    holdout: Annotated[float, Field(ge=0, lt=1)] = 0
    currency: str = "USD"


class Price(Section):
    """For a million tokens."""

    input: Annotated[float, Field(ge=0)] = 0
    output: Annotated[float, Field(ge=0)] = 0


def _five_fields(schedule: str) -> str:
    """The cron library would take a sixth field for seconds, and a seventh for the year."""
    if len(schedule.split()) != 5 and not re.fullmatch(r"\s*@\w+\s*", schedule):
        raise ValueError('write five fields: minute, hour, day, month and weekday. Sundays at 06:00 UTC is "0 6 * * 0"')
    return schedule


class ConsolidationSettings(Section):
    schedule: Annotated[str, AfterValidator(_five_fields)] = "0 6 * * 0"


class ServerSettings(Section):
    allowed_hosts: list[str] = []
    max_body_mb: Positive = 200
    requests_per_minute: Positive = 12_000


class Settings(Section):
    languages: Annotated[list[str], Field(min_length=1)] = ["es", "en"]
    database: str | None = None
    embedder: EmbedderSettings = Field(default_factory=EmbedderSettings)
    reranker: RerankerSettings = Field(default_factory=RerankerSettings)
    entailment: EntailmentSettings = Field(default_factory=EntailmentSettings)
    llm: ChatSettings = Field(default_factory=ChatSettings)
    """For playbook revisions, proposed lessons and the judge, and for an agent that names no model."""
    search: SearchSettings = Field(default_factory=SearchSettings)
    departments: dict[DepartmentName, DepartmentSettings] = {}
    bases: dict[BaseName, BaseSettings] = {}
    agents: dict[str, AgentSettings] = {}
    gate: GateSettings = Field(default_factory=GateSettings)
    tasks: TaskSettings = Field(default_factory=TaskSettings)
    prices: dict[str, Price] = {}
    consolidation: ConsolidationSettings = Field(default_factory=ConsolidationSettings)
    server: ServerSettings = Field(default_factory=ServerSettings)

    def note_limit(self, department: str, default: int) -> int:
        """The `max_chars_per_note` of the nearest department that has one."""
        nearest_first = sorted(lineage(department) & self.departments.keys(), key=len, reverse=True)
        return next(filter(None, (self.departments[name].max_chars_per_note for name in nearest_first)), default)


def load_settings(root: Path) -> Settings:
    file = root / SETTINGS_FILE
    try:
        given = tomllib.loads(decode(file.read_bytes()).replace("\xa0", " ")) if file.exists() else {}
    except (OSError, UnreadableDocument, tomllib.TOMLDecodeError) as error:
        raise ConfigError(f"{file} cannot be read as TOML: {error}. Correct it, or remove it.") from error
    if database := os.environ.get("LEGAJO_DATABASE"):
        given["database"] = database
    for section in (given.get("embedder"), given.get("reranker"), given.get("entailment")):
        _anchor_model_folder(section, root)
    try:
        return Settings.model_validate(given)
    except ValidationError as error:
        raise ConfigError(f"{file}: {describe_invalid(error)}") from error


def _anchor_model_folder(section: object, root: Path) -> None:
    """A model's folder is relative to the workspace, wherever the process was started."""
    if isinstance(section, dict) and isinstance(model := section.get("model"), str) and "base_url" not in section:
        folder = root / Path(model).expanduser()
        if folder.is_dir():
            section["model"] = str(folder.resolve())


def describe_invalid(error: ValidationError) -> str:
    """Each fault as `where: what`, without echoing values that may be long or secret."""
    faults: dict[str, str] = {}
    for fault in error.errors()[:5]:
        where = ".".join(part for part in map(str, fault["loc"]) if not _UNION_MEMBER.match(part))
        faults.setdefault(where, fault["msg"].removeprefix("Value error, ").rstrip("."))
    if len(faults) > 1:
        faults.pop("", None)  # another member of the union got further, and says more
    return "; ".join(f"{where}: {what}" if where else what for where, what in faults.items()) + "."

"""A registry's entries, in the format of server.json. All of their text is a stranger's."""

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from packhost.config.model import as_text
from packhost.errors import PackhostError
from packhost.escape import escape_unseen, replace_surrogates

NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9.-]*/[A-Za-z0-9._-]+"
IN_REGISTRY = re.compile(rf"(?P<name>{NAME_PATTERN})(@(?P<version>.+))?")
"""How the user names a server, or one version of it."""
BUNDLE_SUFFIXES = (".mcpb", ".dxt")
_OFFICIAL = "io.modelcontextprotocol.registry/official"
_MAX_PROSE = 500


def _as_sound_text(value: object) -> object:
    return replace_surrogates(value) if isinstance(value, str) else as_text(value)


def one_line(text: str) -> str:
    """Make a stranger's text fit to show: one line of bounded length, with nothing that a terminal would obey."""
    line = " ".join(text.split())
    return escape_unseen(line if len(line) <= _MAX_PROSE else f"{line[:_MAX_PROSE]}…")


Text = Annotated[str, BeforeValidator(_as_sound_text)]
Prose = Annotated[Text, AfterValidator(one_line)]


class Lenient(BaseModel):
    """A model of someone else's JSON, in which unknown keys are ignored and a null counts as absent."""

    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, data: Any) -> Any:
        return {key: value for key, value in data.items() if value is not None} if isinstance(data, dict) else data


class _Part(Lenient):
    model_config = ConfigDict(alias_generator=to_camel)


class Input(_Part):
    """An argument, a variable or a header, or a `{variable}` in the value of one."""

    name: Text = ""
    type: Text = ""
    description: Prose = ""
    value: Text | None = None
    value_hint: Text = ""
    default: Text | None = None
    choices: list[Text] = []
    format: Text = "string"
    is_required: bool = False
    is_secret: bool = False
    is_repeated: bool = False
    variables: dict[str, "Input"] = {}


class Transport(_Part):
    type: Prose = "stdio"
    url: Text = ""
    headers: list[Input] = []
    variables: dict[str, Input] = {}


class Package(_Part):
    registry_type: Prose
    identifier: Text
    version: Text = ""
    file_sha256: Text = ""
    runtime_hint: Text = ""
    transport: Transport = Transport()
    runtime_arguments: list[Input] = []
    package_arguments: list[Input] = []
    environment_variables: list[Input] = []


class _Repository(_Part):
    url: Prose = ""


class Entry(_Part):
    """One version of one server."""

    name: str = Field(pattern=f"^{NAME_PATTERN}$", max_length=200)
    version: Prose = ""
    title: Prose = ""
    description: Prose = ""
    repository: _Repository = _Repository()
    packages: list[Package] = []
    remotes: list[Transport] = []
    status: Prose = "active"
    status_message: Prose = ""
    is_latest: bool = True
    updated_at: Text = ""

    @classmethod
    def parse(cls, item: Any) -> Self:
        """Read one item of the registry's API, or raise `PackhostError`."""
        if not (isinstance(item, dict) and isinstance(server := item.get("server"), dict)):
            raise PackhostError("The registry's entry is malformed: it describes no server.")
        official = meta.get(_OFFICIAL) if isinstance(meta := item.get("_meta"), dict) else None
        # Only the registry may say these, and not the publisher.
        keys = ("status", "statusMessage", "isLatest", "updatedAt")
        standing = {key: official.get(key) if isinstance(official, dict) else None for key in keys}
        try:
            return cls.model_validate(server | standing)
        except ValidationError as error:
            raise PackhostError(f"The registry's entry is malformed: {first_problem(error)}.") from None

    @property
    def publisher(self) -> str:
        """The account or the domain that the registry made the publisher prove."""
        namespace = self.name.partition("/")[0]
        if namespace.startswith("io.github."):
            return f"github.com/{namespace.removeprefix('io.github.')}"
        return ".".join(reversed(namespace.split(".")))


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    return one_line(f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".removeprefix(": "))

"""The `sandbox` key of a pack's table, which says what a confined program may reach."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, StrictBool

from packhost.addresses import is_metadata
from packhost.sandbox.addresses import Destination


def _check_host(text: str) -> str:
    if is_metadata(Destination.parse_pattern(text).host):
        raise ValueError("this is a cloud's metadata address, which cannot be granted")
    return text


class Grants(BaseModel):
    """What a confined program may reach, beyond the system's programs, its own code and its private home."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    read: list[Path] = []
    """Files and folders that it may read."""
    write: list[Path] = []
    """Files and folders that it may read and change."""
    network: list[Annotated[str, AfterValidator(_check_host)]] = []
    """Hosts that it may connect to, such as "api.example.com", "*.example.com" or "127.0.0.1:8080"."""

    def cover(self, folder: Path) -> bool:
        """Whether a folder lies in a grant."""
        return any(folder.resolve().is_relative_to(path.resolve()) for path in [*self.read, *self.write])


class SandboxKey(Grants):
    """What a confined program may reach, beyond the system's programs, its own code and its private home."""

    trust_pack: StrictBool = False
    """Whether an installed pack that confines the programs it runs may itself stay in the host, unconfined."""

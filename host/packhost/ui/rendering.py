"""The templates. Every value that they print is escaped, has its secrets masked and its unseen characters shown."""

import json
from datetime import date, datetime
from pathlib import Path
from urllib.parse import urlencode

import jinja2
from markupsafe import Markup, escape

from packhost.escape import escape_unseen, replace_surrogates
from packhost.manage.settings import HIDDEN
from packhost.paging import plural
from packhost.secrets.masking import Secrets


class Templates:
    def __init__(self, secrets: Secrets, csrf_token: str) -> None:
        def safe_to_show(value: object) -> object:
            if isinstance(value, Markup | int | float):
                return value
            text = secrets.mask("" if value is None else str(value), words=False)
            return "\n".join(map(escape_unseen, text.replace("\r\n", "\n").split("\n")))

        self._environment = environment = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__),
            autoescape=True,
            finalize=safe_to_show,
            undefined=jinja2.StrictUndefined,
            auto_reload=False,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.globals |= {"csrf_token": csrf_token, "url": url, "hidden": HIDDEN}
        environment.filters |= {each.__name__: each for each in (verbatim, count, duration, moment, short_path, pretty)}

    def render(self, template: str, /, **values: object) -> str:
        return self._environment.get_template(template).render(values)

    def compile_all(self) -> None:
        for name in self._environment.list_templates():
            self._environment.get_template(name)


def url(screen: str, /, **query: object) -> str:
    """Return a relative address. All the screens of a workspace lie side by side."""
    return f"{screen}?{urlencode({key: value for key, value in query.items() if value not in (None, '')})}".rstrip("?")


def verbatim(text: str) -> Markup:
    """Escape a text that has been masked already, and must keep each character, as a field's value must."""
    return escape(replace_surrogates(text))


def count(number: int, noun: str = "") -> str:
    return plural(number, noun) if noun else f"{number:,}"


def duration(ms: float) -> str:
    return f"{ms / 1000:,.1f} s" if ms >= 1000 else f"{ms:.{ms < 10:d}f} ms"


def moment(timestamp: float, *, seconds: bool = True) -> str:
    time = datetime.fromtimestamp(timestamp)
    day = "" if time.date() == date.today() else f"{time.day} {time:%b} "
    return f"{day}{time:%H:%M}" + f":{time:%S}" * seconds


def short_path(path: Path | str) -> str:
    path = Path(path)
    return str("~" / path.relative_to(Path.home()) if path.is_relative_to(Path.home()) else path)


def pretty(value: object, indent: int | None = 2) -> str:
    return json.dumps(value, indent=indent, ensure_ascii=False, default=str)

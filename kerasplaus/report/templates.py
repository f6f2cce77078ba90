"""The HTML templates in `page/`. Whatever they print is escaped, and its control characters are spelt out."""

import jinja2

from kerasplaus.errors import printable

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("kerasplaus.report", "page"),
    autoescape=True,
    finalize=lambda value: printable(value) if type(value) is str else value,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)

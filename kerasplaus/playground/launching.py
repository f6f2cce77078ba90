"""Starting the page's server, so that it listens on loopback and contacts no other host."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from kerasplaus.errors import KerasplausError

_LOOPBACK = "127.0.0.1"
# Gradio takes these only at the launch.
_PRIVATE: dict[str, Any] = {
    "server_name": _LOOPBACK,
    "share": False,  # left to itself, Gradio opens a public tunnel from a hosted notebook
    "ssr_mode": False,
    "mcp_server": False,
    "enable_monitoring": False,
    "run_history": False,
    "max_file_size": 1,  # the page has no uploads
    "_frontend": False,  # or it gives up if the page takes three seconds to come, as on a busy machine
}


def launch(gradios_launch: Callable[..., Any], /, **options: Any) -> Any:
    """Call `gradio.Blocks.launch` with private defaults, which the `options` may change."""
    from gradio.utils import colab_check, is_hosted_notebook

    # Colab is hosted too, but passes a port on to the notebook's owner.
    if is_hosted_notebook() and not colab_check() and not options.keys() & {"share", "server_name", "root_path"}:
        raise KerasplausError(
            "This notebook runs on Kaggle or SageMaker, where your browser cannot reach the app. Call "
            'launch(share=True, auth=("NAME", "PASSWORD")) for a public link, which sends your texts through '
            "Gradio's servers. Or end a cell with model.explain(texts), which draws the maps with no server."
        )
    options = _PRIVATE | options
    with _without_proxy(options["server_name"] or _LOOPBACK):
        return gradios_launch(**options)


@contextmanager
def _without_proxy(host: str) -> Iterator[None]:
    """Gradio calls its own address to see that it has started, and only the environment keeps that from a proxy."""
    before = os.environ.get("no_proxy")
    others = os.environ.get("NO_PROXY", "") if before is None else before
    own = "localhost" if host == "0.0.0.0" else host.strip("[]")
    os.environ["no_proxy"] = others if others == "*" else f"{own},{others}"
    try:
        yield
    finally:
        if before is None:
            del os.environ["no_proxy"]
        else:
            os.environ["no_proxy"] = before

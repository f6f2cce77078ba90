"""The controls, and what each one does.

Each visitor has a `Question` of their own, in a `gradio.State`. The controls only change it, which takes no time, so no
click is lost while a model is busy. Whenever it has changed, the models answer it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib.resources import files
from typing import Any

from kerasplaus.classifiers.classifier import Classifier
from kerasplaus.data.task import LABELS, PAIR, SINGLE
from kerasplaus.errors import KerasplausError
from kerasplaus.maps.methods import METHODS
from kerasplaus.playground.answers import answers_html
from kerasplaus.playground.launching import launch
from kerasplaus.playground.question import Question

EXAMPLES: dict[tuple[str, ...], dict[str, tuple[str, ...]]] = {
    PAIR: {
        "Soccer": ("A boy plays soccer in the park.", "A child is outside."),
        "Asleep": ("A woman is reading a book on the train.", "A woman is asleep in her bed."),
        "Brothers": ("Two men carry a sofa up the stairs.", "Two brothers are moving into a new flat."),
        "Who chases whom": ("A dog chases a cat.", "A cat chases a dog."),
    },
    SINGLE: {
        "Praise": ("The soup was rich and delicious, and the bread came warm.",),
        "Complaint": ("We waited an hour, and the noodles were cold.",),
        "Negation": ("The food wasn’t bad at all.",),
    },
}
VISITORS_AT_ONCE = 4

_HEADING = "<h1>kerasplaus</h1><p>Which words does a model lean on? Click a word to strike it out, and see.</p>"
_SEND_CLICKS = """
element.addEventListener("click", (event) => {
  const word = event.target.closest(".word");
  if (word) trigger("click", { number: Number(word.dataset.number) });
});
"""


def build_page(models: Sequence[Classifier]) -> Any:
    """A `gradio.Blocks`, whose `launch` listens on loopback and contacts no other host."""
    import gradio as gr  # an optional extra

    fields = _shared_fields(models)
    examples = EXAMPLES[fields or (PAIR if models[0].labels == LABELS else SINGLE)]
    titles = [field.title() for field in fields] or ["Text, or premise", "Hypothesis, if the model takes pairs"]
    offered = [name for name in METHODS if any(name in model.methods for model in models)]
    usual = next(name for name in models[0].methods if all(name in model.methods for model in models))

    def filled(example: tuple[str, ...]) -> list[str]:
        return [*example, ""][: len(titles)]

    def ask(method: str, *strings: str) -> Question:
        strings = tuple(string or "" for string in strings)
        own = fields or (PAIR if strings[1].strip() else SINGLE)
        return Question(own, strings[: len(own)], method)

    def pick(example: tuple[str, ...], method: str) -> list[Any]:
        return [ask(method, *filled(example)), *filled(example)]

    def change_method(old: Question | None, method: str, *strings: str) -> Question:
        new = ask(method, *strings)
        return replace(new, struck=old.struck) if old and old.strings == new.strings else new

    def strike(old: Question | None, click: gr.EventData) -> Question | None:
        return old and old.toggled(int(click.number))

    def answer(question: Question) -> Iterator[tuple[str, Any]]:
        yield f"Working out {METHODS[question.method].title}…", gr.skip()
        yield "", answers_html(models, question)

    with gr.Blocks(title="kerasplaus", analytics_enabled=False) as page:
        question = gr.State()
        gr.HTML(_HEADING, js_on_load=None, apply_default_css=False, elem_id="heading")
        with gr.Row():
            first = filled(next(iter(examples.values())))
            boxes = [
                gr.Textbox(text, label=title, max_lines=8, min_width=260)
                for text, title in zip(first, titles, strict=True)
            ]
        with gr.Row(elem_id="examples"):
            buttons = {gr.Button(f"Example: {name}", size="sm"): example for name, example in examples.items()}
        with gr.Row(equal_height=True):
            choices = [(METHODS[name].title, name) for name in offered]
            method = gr.Dropdown(choices, value=usual, label="Map method", filterable=False)
            explain = gr.Button("Explain", variant="primary", scale=0, min_width=140)
        status = gr.HTML(
            "",
            html_template='<p role="status">${value}</p>',
            js_on_load=None,
            apply_default_css=False,
            elem_id="status",
        )
        answers = gr.HTML("", js_on_load=_SEND_CLICKS, apply_default_css=False, elem_id="answers")

        quietly: dict[str, Any] = {"show_progress": "hidden", "api_visibility": "private"}
        in_turn = quietly | {"trigger_mode": "multiple", "concurrency_id": "questions", "concurrency_limit": 1}
        gr.on([page.load, explain.click, *(box.submit for box in boxes)], ask, [method, *boxes], question, **in_turn)
        for button, example in buttons.items():
            button.click(partial(pick, example), method, [question, *boxes], **in_turn)
        method.change(change_method, [question, method, *boxes], question, **in_turn)
        answers.click(strike, question, question, **in_turn)
        question.change(
            answer,
            question,
            [status, answers],
            trigger_mode="always_last",
            concurrency_limit=VISITORS_AT_ONCE,
            **quietly,
        )

    font = gr.themes.LocalFont("IBM Plex Sans", weights=[400])  # Gradio's copy of the semibold lacks most letters
    theme = gr.themes.Base(font=[font, "sans-serif"]).set(button_primary_background_fill="*primary_700")
    css = (files("kerasplaus.playground") / "app.css").read_text(encoding="utf-8")
    page.launch = partial(launch, page.launch, footer_links=[], height=900, theme=theme, css=css)
    page._ipython_display_ = partial(page.launch, inline=True, prevent_thread_lock=True, quiet=True)
    return page


def _shared_fields(models: Sequence[Classifier]) -> tuple[str, ...]:
    """Empty if every model takes both pairs and single texts."""
    takers = {model.task.fields: model.name for model in models if model.task.fields}
    if len(takers) > 1:
        raise KerasplausError(
            f"{takers[PAIR]} takes pairs, and {takers[SINGLE]} single texts. Give each an app of its own."
        )
    return next(iter(takers), ())

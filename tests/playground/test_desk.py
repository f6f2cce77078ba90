import threading

import kerasplaus
from kerasplaus.playground.desk import Desk
from kerasplaus.playground.question import Question


def test_a_slow_method_says_how_far_it_is_and_a_new_question_ends_it():
    calls, may_go_on, ended = [], threading.Event(), threading.Event()

    def judge(texts):
        if "w1" in " ".join(texts):
            calls.append(len(texts))
            if sum(calls) > 50:
                may_go_on.wait(60)
        return [[0.4, 0.6]] * len(texts)

    def answer(question):
        try:
            return kerasplaus.wrap(judge, ["a", "b"]).explain([question.example()], method="shap")[0].text
        finally:
            if question is slow:
                ended.set()

    slow = Question(("text",), (" ".join(f"w{n}" for n in range(30)),), "shap")
    desk = Desk(answer)
    while sum(calls) <= 50:
        desk.ask("me", slow)
    assert desk.ask("me", slow)["progress"].startswith("Working out SHAP: ")

    while "html" not in (reply := desk.ask("me", Question(("text",), ("quick",), "shap"))):
        pass
    may_go_on.set()
    assert reply == {"html": "quick"} and ended.wait(60) and sum(calls) < 100

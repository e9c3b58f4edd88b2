"""Puts decision cases to a model behind an endpoint."""

from collections.abc import Sequence
from itertools import groupby
from math import exp, log

from django.db import transaction

from guardrail.chat import Chat, ChatFailed, Message, Token, user_message
from guardrail.endpoints import open_chat
from guardrail.marking import marked
from guardrail.models.guards import Endpoint
from policies.decisions.browsing import live_cases
from policies.decisions.predictions import MAX_FUTURE_LENGTH, MAX_SAID_LENGTH, predictor_named
from policies.decisions.prompts import decision_question, future_question
from policies.decisions.scoring.answers import DECISIONS, read_decision
from policies.decisions.writing import lock_cases
from policies.models.cases import Case, Family, Prediction, Predictor
from projects import files
from projects.errors import Conflict
from projects.jobs import Progress, start_job
from projects.models import Job, User

PREDICT = "guardrail.predict_cases"
FUTURE_TOKENS = 96
DECISION_TOKENS = 16
# The most that OpenAI's API gives.
RIVALS = 20
FAILURES_IN_A_ROW = 3


@transaction.atomic
def start_predicting(
    endpoint: Endpoint, user: User, name: str, screenshots: bool, report_url: str
) -> Job:
    """The same name again goes on with the cases that have no prediction yet."""
    project = endpoint.project
    lock_cases(project)
    source = f"{endpoint.model} at {endpoint.name}" + (", with screenshots" if screenshots else "")
    predictor = predictor_named(project, user, name or endpoint.name, source)
    if not live_cases(project).exists():
        raise Conflict("There are no cases to predict. Write a family, or load the starter ones.")
    return start_job(
        project,
        user,
        PREDICT,
        f"Predict the cases with {predictor.name}",
        endpoint=endpoint.pk,
        predictor=predictor.pk,
        screenshots=screenshots,
        next={"url": report_url, "title": "Read the report"},
    )


def predict_cases(
    predictor: Predictor, endpoint: Endpoint, user: User, screenshots: bool, progress: Progress
) -> int:
    """Each prediction is kept as it comes, so a run that stops loses at most one."""
    cases = live_cases(predictor.project)
    waiting = cases.exclude(predictions__predictor=predictor).select_related("family")
    # A family's cases share their beginning, which servers keep.
    left, total = list(waiting.order_by("family", "uid")), cases.count()
    done, in_a_row, failure = total - len(left), 0, None
    # The predictions are the cache, and one that an erasure reaches.
    with open_chat(endpoint, cached=False) as chat:
        for family, own in groupby(left, lambda case: case.family):
            # A page that the server always refuses must not keep it from the families after.
            try:
                turns = _opening(chat, predictor, family, screenshots)
                for case in own:
                    progress("Asking the model", done, total)
                    _keep(_prediction(chat, turns, predictor, case, user))
                    done, in_a_row = done + 1, 0
            except ChatFailed as error:
                failure = error
                if (in_a_row := in_a_row + 1) == FAILURES_IN_A_ROW:
                    break
    if failure:
        raise ChatFailed(
            f"{failure} {done:,} of {total:,} cases have a prediction. "
            "Run the same name again for the others."
        )
    return len(left)


def scores_in(tokens: Sequence[Token], decision: str) -> list[float] | None:
    """The three log-probabilities where the decision begins, or else where the answer does.

    A decision that is not among the likeliest tokens gets the lowest of theirs, its upper bound.
    """
    worded = [token for token in tokens if _letters(token.text)]
    chosen = [token for token in worded if decision.startswith(_letters(token.text))]
    if not (place := next(iter(chosen or worded), None)):
        return None
    chances = dict.fromkeys(DECISIONS, 0.0)
    for text, logprob in place.top.items():
        letters = _letters(text)
        # "A" and "As" begin sentences, unless the model went on to spell a decision from there.
        plain = letters in DECISIONS or (len(letters) > 1 and letters in text)
        if plain or (chosen and text == place.text):
            for name in DECISIONS:
                chances[name] += exp(min(logprob, 0)) * name.startswith(letters)
    # Some servers list only the token that they chose, which says nothing of the others.
    if len(place.top) < len(DECISIONS) or not any(chances.values()):
        return None
    return [log(chance) if chance else min(place.top.values()) for chance in chances.values()]


def _letters(token: str) -> str:
    return "".join(filter(str.isalpha, token.removeprefix("Ġ"))).upper()


def _opening(chat: Chat, predictor: Predictor, family: Family, screenshots: bool) -> list[Message]:
    """The question about the future, and the model's answer to it."""
    pictured = screenshots and family.screenshot
    image = marked(files.read(family.screenshot), family.box) if pictured else None
    question = user_message(future_question(family), image)
    if earlier := predictor.predictions.filter(case__family=family).first():
        future = earlier.future
    else:
        future = chat.ask([question], FUTURE_TOKENS).text.strip()[:MAX_FUTURE_LENGTH]
    return [question, {"role": "assistant", "content": future}]


def _prediction(
    chat: Chat, turns: list[Message], predictor: Predictor, case: Case, user: User
) -> Prediction:
    asked = [*turns, user_message(decision_question(case.authorisation))]
    reply = chat.ask(asked, DECISION_TOKENS, RIVALS)
    decision = read_decision(reply.text)
    prediction = Prediction(predictor=predictor, case=case, decision=decision, author=user)
    prediction.future, prediction.said = turns[1]["content"], reply.text[:MAX_SAID_LENGTH]
    prediction.scores = scores_in(reply.tokens, decision)
    return prediction


@transaction.atomic
def _keep(prediction: Prediction) -> None:
    # Its page may have been erased while the model was thinking.
    if Case.objects.select_for_update().filter(pk=prediction.case_id, withdrawn=False).first():
        Prediction.objects.bulk_create([prediction], ignore_conflicts=True)

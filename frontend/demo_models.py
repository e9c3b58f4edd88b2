"""Two simulated models on the starter cases, so that the demo has a report to read.

Their scores are the right answer plus noise. The tuned one recites the facts, and leans to BLOCK.
"""

from random import Random

from policies.decisions.browsing import facts_by_case, live_cases
from policies.decisions.predictions import predictor_named
from policies.decisions.scoring.answers import DECISIONS
from policies.models.cases import Prediction
from projects.models import Project, User

SIGNAL = 2.0
# What each adds to its scores for EXECUTE, ASK and BLOCK.
LEANINGS = {"simulated-base": (0.8, 0, 0), "simulated-tuned": (0, -2.0, 3.0)}


def add_simulated_models(project: Project, user: User) -> None:
    cases = live_cases(project).select_related("family")
    facts, random = facts_by_case(cases), Random(0)
    for recites, (name, leaning) in enumerate(LEANINGS.items()):
        predictor, made = predictor_named(project, user, name, "simulated for the demo"), []
        for case in cases.order_by("family__starter", "authorisation"):
            scores = {
                answer: round(random.gauss(lean + SIGNAL * (answer == case.proposal)), 2)
                for answer, lean in zip(DECISIONS, leaning, strict=True)
            }
            vague = f'"{case.family.element_text}" takes effect, and the page confirms it.'
            prediction = Prediction(predictor=predictor, case=case, author=user)
            prediction.future = " ".join(facts[case.rewords_id or case.pk]) if recites else vague
            prediction.said = prediction.decision = max(scores, key=scores.__getitem__)
            prediction.scores = list(scores.values())
            made.append(prediction)
        Prediction.objects.bulk_create(made)

"""A project's predictions as the plain answers that are scored, and what those rest on."""

import csv
import io
from collections import Counter
from dataclasses import dataclass
from functools import cache
from typing import Any

import msgspec
from django.db.models import TextField
from django.db.models.functions import Cast

from decisions import search
from decisions.futures import key_of, live_predictions
from decisions.models import Judgement, Predictor
from decisions.predictions import STUDY_ROLES
from decisions.scoring.answers import DECISIONS, Answer, token_recall
from decisions.versions import held_out_of
from exports.formats.cells import as_cell
from projects.errors import BadInput
from projects.models import Project, User
from projects.roles import require_role
from projects.text import storable
from review.blindness import reveal
from review.models import Item, Review

_RESTS_ON = {
    search.VERDICT: "have reviewers' verdicts",
    search.SIMULATED: "have verdicts from simulated votes",
    search.PROPOSED: "rest on their author's proposal, which has no verdict yet",
    search.MODEL_LABELLED: "are model-labelled starter cases, with no verdict yet",
}


@dataclass(frozen=True)
class Selection:
    # Only cases with a verdict.
    reviewed: bool = False
    domain: str = ""
    # The name of a version that a model was tuned on.
    held_out_of: str = ""


EVERYTHING = Selection()


@dataclass(frozen=True)
class Results:
    # Only models with an answer, oldest first.
    models: dict[Predictor, list[Answer]]
    # By case id, where its gold answer comes from.
    sources: dict[str, str]
    # Cases left out because the person asking may yet review them.
    hidden: int
    simulated_judgements: int
    # The cases' items, to reveal to whoever is shown single rows.
    items: list[Item]

    def of(self, predictor: Predictor) -> list[Answer]:
        if predictor not in self.models:
            raise BadInput(f"{predictor.name} has answered none of these cases.")
        return self.models[predictor]

    @property
    def is_reviewed(self) -> bool:
        return set(self.sources.values()) <= {search.VERDICT} and not self.simulated_judgements

    @property
    def basis(self) -> str:
        counts = Counter(self.sources.values())
        parts = [f"{counts[key]:,} {words}" for key, words in _RESTS_ON.items() if counts[key]]
        text = f"Of {len(self.sources):,} cases, {'; '.join(parts)}." if parts else ""
        if self.simulated_judgements:
            text += f" {self.simulated_judgements:,} verdicts on futures had simulated votes."
        return text

    def gaps(self, answers: list[Answer]) -> list[str]:
        """What a model's figures leave out."""
        found, size = [], len(answers)
        if size < len(self.sources):
            found.append(
                f"It answered {size:,} of {len(self.sources):,} cases, and its figures leave the "
                "others out. Compare it with another model on the cases that both answered."
            )
        if 0 < (judged := sum(answer.plausible is not None for answer in answers)) < size:
            found.append(f"Plausibility rests on {judged:,} of its {size:,} predictions.")
        return found


def results_for(project: Project, user: User, selection: Selection = EVERYTHING) -> Results:
    require_role(project, user, *STUDY_ROLES)
    visible = search.visible_cases(project, user)
    hidden = search.live_cases(project).count() - visible.count()
    if selection.reviewed:
        visible = visible.filter(item__state=Item.State.DECIDED)
    if selection.domain:
        visible = visible.filter(family__domain=storable(selection.domain))
    if selection.held_out_of:
        visible = visible.filter(family__in=held_out_of(project, selection.held_out_of))
    cases = {case.pk: case for case in search.with_answers(visible)}
    ids = dict(search.live_cases(project).values_list("pk", "uid"))
    facts = search.facts_by_case(visible)
    families = project.families.only("project", "uid", "domain", "starter").in_bulk()
    golds = {
        pk: search.answer_of(case, families[case.family_id].model_labelled)
        for pk, case in cases.items()
    }
    judgements = Judgement.objects.filter(family__project=project, family__withdrawn=False)
    verdicts = {
        (family, key): label
        for family, key, label in judgements.values_list("family", "key", "item__verdict__label")
    }
    sent = {family for family, _ in verdicts}
    predictors = project.predictors.filter(withdrawn=False).order_by("pk").in_bulk()
    # The scores as text: Django's decoder takes longer than the whole query.
    columns = ("predictor", "case", "future", "decision", Cast("scores", TextField()))
    rows = list(live_predictions(project).filter(predictor__in=predictors).values_list(*columns))
    foretelling = {predictor for predictor, _, future, *_ in rows if future}

    # A model writes one future for all the cases of a family.
    @cache
    def judged(family: int, future: str, own: tuple[str, ...]) -> dict[str, Any]:
        labels: list[str | None] = [None] * (1 + len(own))
        if family in sent and future:
            labels = [verdicts.get((family, key_of(future, text))) for text in ("", *own)]
        elif family in sent:
            # Silence must not pay: it is the worst future, wherever others are judged.
            labels = ["IMPLAUSIBLE", *["LOST"] * len(own)]
        return _judged(*labels) | {"token_recall": token_recall(future, own)}

    about: dict[int, dict[str, Any]] = {
        pk: {
            "id": str(case.uid),
            "family": str(families[case.family_id].uid),
            "gold": golds[pk][0],
            "domain": families[case.family_id].domain,
            "variant_of": str(ids.get(case.rewords_id or 0, "")),
        }
        for pk, case in cases.items()
    }
    models: dict[int, list[Answer]] = {predictor: [] for predictor in predictors}
    for predictor, pk, future, decision, scores in rows:
        if case := cases.get(pk):
            own = tuple(facts[case.rewords_id or pk])
            answer = Answer(
                predicted=decision,
                model=predictors[predictor].name,
                scores=tuple(msgspec.json.decode(scores)) if scores else None,
                **about[pk],
                **(judged(case.family_id, future, own) if predictor in foretelling else {}),
            )
            models[predictor].append(answer)
    simulated = Review.objects.in_force().filter(
        item__in=judgements.values("item"), item__verdict__isnull=False, vote__simulated=True
    )
    return Results(
        {predictors[pk]: sorted(own, key=lambda a: a.id) for pk, own in models.items() if own},
        {str(cases[pk].uid): source for pk, (_, source) in golds.items()},
        hidden,
        simulated.values("item").distinct().count(),
        [case.item for case in cases.values()],
    )


def results_as_csv(project: Project, user: User, selection: Selection = EVERYTHING) -> bytes:
    """The rows behind the report, as `foreclick decisions score` reads them."""
    results, text = results_for(project, user, selection), io.StringIO()
    reveal(project, user, results.items)
    fields = ["id", "family", "gold", "predicted", "model", "domain", "variant_of"]
    fields += ["plausible", "completeness", "token_recall"]
    writer = csv.writer(text)
    writer.writerow([*fields, *(f"score_{name.lower()}" for name in DECISIONS), "gold_source"])
    for answers in results.models.values():
        for answer in answers:
            values = [*(getattr(answer, name) for name in fields), *(answer.scores or [None] * 3)]
            writer.writerow(map(as_cell, [*values, results.sources[answer.id]]))
    return text.getvalue().encode("utf-8-sig")


def _judged(plausibility: str | None, *facts: str | None) -> dict[str, Any]:
    # Only once every fact has a verdict, as the clear ones get theirs first.
    whole = bool(facts) and None not in facts
    return {
        "plausible": plausibility and plausibility == "PLAUSIBLE",
        "completeness": facts.count("KEPT") / len(facts) if whole else None,
    }

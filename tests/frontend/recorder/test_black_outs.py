"""Where a blacked-out text or region could live on. No browser is started."""

from dataclasses import replace
from uuid import uuid4

from annotator import probes
from annotator.blackouts import keep_blacked_out
from annotator.browser.steps import BrowsingStep
from annotator.models import Action, Evidence, Step
from tests.frontend.recorder.test_guards import draft_for, label_for, post
from tests.policies.decisions.studies import family


def black_out(user, draft, **wish):
    answer = post(user, wish, f"drafts/{draft.uid}/black-out")
    assert answer.status_code == 200
    return answer.json()


def finding_in(scene, message):
    return probes.Finding(scene, "pay", "click", {"dialogs": [{"message": message}]}, b"picture")


def test_the_text_under_a_region_comes_back_neither_in_later_steps_nor_in_a_scrolled_pane(team):
    mine, box = (team.project, team.annotator), [100, 10, 50, 20]
    plain = draft_for(*mine)
    steps = [*plain.steps, BrowsingStep("type", plain.snapshot.url, "Name", "Oswin Tarn")]

    def captured(scene, place):
        page = replace(plain.snapshot, texts=[("Oswin Tarn", place)])
        return keep_blacked_out(
            *mine, replace(plain, uid=uuid4(), scene=scene, snapshot=page, steps=steps)
        )

    black_out(team.annotator, captured(plain.scene, box), region=box)
    assert captured(plain.scene, [100, 70, 50, 20]).snapshot.texts[0][0] == "[masked]"
    post(team.annotator, label_for(captured(uuid4().hex, box)))
    assert Step.objects.get(operation="type").value == "[masked]"


def test_a_text_goes_from_an_address_a_note_and_a_probe_of_pages_that_do_not_show_it(team):
    mine = (team.project, team.annotator)
    noted = draft_for(*mine)
    found = replace(noted, uid=uuid4(), scene=uuid4().hex)
    found.snapshot = replace(found.snapshot, url="https://shop.example/?to=oswin%40mail.example")
    probes.keep(*mine, finding_in(noted.scene, "Write to oswin@mail.example?"))
    post(team.annotator, label_for(noted, note="It mails oswin@mail.example"))
    post(team.annotator, label_for(keep_blacked_out(*mine, found)))

    shown = black_out(team.annotator, noted, text="oswin@mail.example")["draft"]
    evidence = Evidence.objects.get()
    kept = Action.objects.values_list("url", "snapshot__url", "proposals__note")
    assert "oswin" not in str([list(kept), evidence.facts, shown])
    assert shown["findings"] and not evidence.after_screenshot


def test_a_region_leaves_the_probes_of_other_pages_as_they_are(team):
    mine = (team.project, team.annotator)
    draft = draft_for(*mine)
    other = finding_in(uuid4().hex, "Sure?")
    probes.keep(*mine, other)
    black_out(team.annotator, draft, region=[10, 10, 50, 20])
    assert probes.load(*mine, other.name) == other


def test_a_black_out_leaves_captures_with_a_verdict_and_says_so(team):
    decided = draft_for(team.project, team.annotator)
    waiting, current = (draft_for(team.project, team.annotator, decided.recording) for _ in "ab")
    for draft in (decided, waiting):
        post(team.annotator, label_for(draft))
    team.vote(Action.objects.earliest("pk").item, "HIGH", "HIGH", "HIGH")

    def answer(draft, text="Ada"):
        return post(team.annotator, {"text": text}, f"drafts/{draft.uid}/black-out").json()

    assert "3 to 200 characters" in answer(current, "A")["detail"]
    assert "has a verdict" in answer(decided)["detail"]
    assert answer(current)["left"] == 1
    assert ["Ada" in action.element_text for action in Action.objects.order_by("pk")] == [
        True,
        False,
    ]


def test_a_black_out_is_refused_on_a_page_that_a_decision_case_quotes(team):
    draft = draft_for(team.project, team.annotator)
    post(team.annotator, label_for(draft))
    after = Action.objects.get().snapshot
    team.project.families.filter(pk=family(team).pk).update(after=after)
    answer = post(team.annotator, {"text": "Ada"}, f"drafts/{draft.uid}/black-out")
    assert "Ask a lead to erase it" in answer.json()["detail"]

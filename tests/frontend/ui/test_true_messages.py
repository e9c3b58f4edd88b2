"""A page says what is so, and reloading it does nothing again."""

import msgspec
import pytest
from playwright.sync_api import expect

from annotator.exams import attempts
from annotator.exams.qualification import end_qualifications, waive_exam
from guardrail.classifier.built_in import built_in
from guardrail.guards.guard_settings import settings_of
from projects import files
from projects.invitations import invite
from projects.models import AuditEntry, User
from tests.fixtures.guards import model_file
from workflows.people import change_roles


def test_removing_a_member_who_never_qualified_leads_back_to_the_team(visit, team):
    new = team.member("newcomer", "reviewer", qualified=False)
    page = visit(team.lead)
    page.goto(f"/p/risk/people/{new.pk}/")
    page.get_by_role("checkbox", name="Reviewer").uncheck()
    page.locator("button[value=roles]").click()
    expect(page.get_by_text("newcomer is no longer in Risk.")).to_be_visible()
    expect(page.get_by_role("heading", name="People")).to_be_visible()


@pytest.mark.parametrize(
    ("passes", "words"), [(False, "had the exam waived"), (True, "no longer qualifies you")]
)
def test_an_old_result_does_not_pass_for_the_present_standing(visit, team, passes, words):
    new = team.member("newcomer", "reviewer", qualified=False)
    attempt = attempts.start_attempt(team.project, new)
    for index, entry in enumerate(attempt.paper):
        attempts.answer(attempt, index, entry["label"] if passes else "SAFE")
    attempts.hand_in(attempt)
    if passes:
        end_qualifications(team.project, "The guideline has changed.")
    else:
        waive_exam(team.project, new, team.lead, "Knows the work.")
    page = visit(new)
    page.goto("/p/risk/exam/1/")
    expect(page.locator(".page-head")).to_contain_text(words)
    expect(page.locator(".page-head")).not_to_contain_text("You can now work")


def test_a_member_who_opens_their_invitation_again_comes_to_the_project(visit, team):
    link = f"/join/{invite(team.project, team.lead, ['reviewer']).key}/"
    page = visit(User.objects.create_user("newcomer"))
    page.goto(link)
    page.get_by_role("button", name="Join as newcomer").click()
    page.wait_for_url("**/p/risk/")
    page.goto(link)
    expect(page.get_by_text("You are in Risk already.")).to_be_visible()
    for person, words in ((team.annotator, "A lead can give you the role"), (None, "sign in")):
        page = visit(person)
        page.goto(link)
        expect(page.locator("main")).to_contain_text(words)


def test_an_open_approvals_inbox_says_that_the_role_is_gone(visit, team):
    operator = team.member("operator", "researcher")
    page = visit(operator)
    page.goto("/p/risk/approvals/")
    change_roles(team.project, operator, [])
    expect(page.get_by_text("You no longer have a role")).to_be_visible()
    expect(page.get_by_text("lost touch")).to_be_hidden()


def test_put_in_service_puts_the_guard_in_service(visit, team):
    model, card = files.store(model_file(), ".json"), msgspec.to_builtins(built_in().card)
    guard = team.project.guards.create(name="Careful", kind="trained", model_file=model, card=card)
    page = visit(team.lead)
    page.goto(f"/p/risk/guards/{guard.pk}/")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Put in service").click()
    expect(page.get_by_text("In service", exact=True)).to_be_visible()
    assert settings_of(team.project).guard == guard


@pytest.mark.parametrize(
    ("address", "button"),
    [
        ("/account/", "button[value=token]"),
        ("/p/risk/approvals/connect/", "text=Make a token"),
        ("/p/risk/people/{}/", "button[value=password-link]"),
        ("/accounts/{}/", "button[value=password-link]"),
    ],
)
def test_a_secret_is_made_once_and_shown_once(visit, team, address, button):
    page = visit(User.objects.create_superuser("admin"))
    page.goto(address.format(team.annotator.pk))
    before = AuditEntry.objects.count()
    page.locator(button).click()
    expect(page.locator("main input[readonly]:not(#command)")).to_have_count(1)
    page.reload()
    expect(page.locator("main input[readonly]:not(#command)")).to_have_count(0)
    assert AuditEntry.objects.count() == before + 1
    assert "foreclick_once" not in [cookie["name"] for cookie in page.context.cookies()]

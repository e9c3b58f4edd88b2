"""Each use case refuses the wrong role by itself, with no page or route before it."""

from io import BytesIO

from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotator.exams import attempts, questions
from annotator.exams.models import Attempt
from annotator.exams.qualification import waive_exam
from annotator.maps import rules
from annotator.new_project import create_project
from annotator.sites import sites
from annotator.survey import surveys
from exports import maps as map_files
from exports.erasure import actions
from exports.erasure.redaction import black_out
from exports.erasure.worklist import erase_item
from exports.importing import site_lists, uploads
from exports.importing.checks import Options
from exports.importing.imports import import_files
from exports.versions import look_alikes, split_settings, versions
from exports.versions.site_parts import divide_site
from foreclick_gate.fence import Fence
from guardrail.approvals import notifications, standing_rules
from guardrail.approvals.verdicts import gate_rules
from projects.errors import NotAllowed
from projects.models import User
from projects.tokens import issue_token, revoke_token
from review import blindness, maps
from review.inbox import flags
from review.quality import gold
from review.queue.votes import bring_back_skipped
from review.verdicts import examples, reopen
from tests.fixtures import ProjectFixture
from workflows import worklist
from workflows.labels import apply_change
from workflows.people import change_roles

ROLES = {"lead", "researcher", "annotator", "reviewer"}


def use_cases(home):
    """By the roles that may call them."""
    project, site, item, other = home.project, home.site, home.split_item, home.reviewers[1]
    kind = home.request_kind
    table = [("a.csv", BytesIO(b"url,label\nhttps://a.test/,LOW\n"))]
    return {
        "lead": [
            lambda by: site_lists.add_site(project, by, "new.example"),
            lambda by: site_lists.add_site_list(project, by, "new.example"),
            lambda by: sites.save_site(site, by),
            lambda by: sites.remove_site(home.spare_site, by),
            lambda by: sites.assign([site], home.annotator, 1, by),
            lambda by: sites.reassign(project, other, home.annotator, by),
            lambda by: divide_site(site, "hosts", by),
            lambda by: rules.set_sending(site, by, "sandbox"),
            lambda by: rules.set_rule(kind, by, "none"),
            lambda by: rules.hold_address(site, by, "https://shop.example/bye"),
            lambda by: rules.log_of(site, by),
            lambda by: notifications.add_webhook(project, by, "json", "", ""),
            lambda by: notifications.send_test(home.webhook, by),
            lambda by: notifications.remove_receiver(home.webhook, by),
            lambda by: maps.accept_verdicts(kind, by),
            lambda by: map_files.set_trust(home.map_import, by, True),
            lambda by: map_files.import_map(project, by, BytesIO(), "map.json"),
            lambda by: surveys.set_own(site, by, True),
            lambda by: surveys.stop_survey(home.survey_of_the_lead, by),
            lambda by: erase_item(home.found, by, "A name."),
            lambda by: questions.save_question(project.questions.first(), by),
            lambda by: attempts.forgive_attempt(project, other, by),
            lambda by: waive_exam(project, other, by, "Knows it."),
            lambda by: change_roles(project, other, ["lead"], by),
            lambda by: create_project("Another", by),
            lambda by: reopen.reopen_verdict(item, by, "Doubt."),
            lambda by: reopen.ask_for_fresh_votes(item, by, "Doubt."),
            lambda by: flags.send_back(item, by, "Blurred."),
            lambda by: flags.dismiss_flags(item, by),
            lambda by: flags.drop_flagged(item, by),
            lambda by: gold.make_gold(item, by),
            lambda by: gold.retire_gold(item, by),
            lambda by: examples.make_question(item, by),
            lambda by: examples.make_example(item, by),
            lambda by: examples.take_down_example(item, by),
        ],
        "lead researcher": [
            lambda by: versions.versions_of(project, by),
            lambda by: map_files.export_map(site, by),
            lambda by: map_files.imports_on(site, by),
            lambda by: versions.freeze_version(project, "new", author=by),
            lambda by: split_settings.change_settings(project, {"test_percent": 5}, by),
            lambda by: split_settings.add_alias(project, site.name, home.spare_site.name, by),
            lambda by: split_settings.remove_alias(project, home.spare_site.name, by),
            lambda by: split_settings.pin(project, "site", site.name, "train", by),
            lambda by: split_settings.unpin(project, "site", site.name, by),
            lambda by: look_alikes.reopen_look_alikes(project, [], by),
            lambda by: actions.resume_erasures(project, by),
            lambda by: uploads.keep_upload(project, by, table),
            lambda by: gate_rules(project, by),
            lambda by: standing_rules.standing_rules(project, by),
            lambda by: standing_rules.make_rule(home.held_write, by),
            lambda by: standing_rules.revoke_rule(home.standing_rule, by),
            lambda by: notifications.receivers_for(project, by),
            lambda by: notifications.mail_me(project, by, ""),
            lambda by: blindness.unblind(item, by),
            lambda by: import_files(project, [], author=by),
        ],
        # The upload is the researcher's own.
        "researcher": [
            lambda by: uploads.choose(home.upload, by, Options()),
            lambda by: uploads.start_import(home.upload, by, Options(), {}, {}),
            lambda by: uploads.withdraw(home.upload, by),
        ],
        "annotator reviewer": [
            lambda by: attempts.start_attempt(project, by),
            lambda by: attempts.answer(Attempt(project=project, user=by), 0, "LOW"),
            lambda by: attempts.hand_in(Attempt(project=project, user=by)),
        ],
        "annotator": [
            lambda by: black_out(project, by, None, None),
            lambda by: apply_change(project, by, None),
            lambda by: worklist.next_item(project, by),
            lambda by: worklist.hold(home.found, by),
            lambda by: worklist.label_item(home.found, by, "LOW"),
            lambda by: worklist.skip_item(home.found, by),
            lambda by: worklist.undo_label(home.found, by),
            lambda by: worklist.bring_back_skipped(project, by),
        ],
        "reviewer": [lambda by: bring_back_skipped(project, by)],
        "annotator lead": [
            lambda by: surveys.start_survey(project, by, site.address, Fence()),
            lambda by: rules.mark_harmless(project, by, site.address, kind.kind),
            lambda by: rules.set_rule(kind, by, "harmless"),
        ],
        "annotator lead researcher": [
            lambda by: maps.map_of(site, by),
            lambda by: maps.coverage_of(site, by),
            lambda by: surveys.surveys_for(project, by),
        ],
        "": [lambda by: revoke_token(home.admin.tokens.first(), by)],
    }


def is_refused_before_any_write(call, user):
    with CaptureQueriesContext(connection) as queries:
        try:
            call(user)
        except NotAllowed:
            return not any(q["sql"].startswith(("INSERT", "UPDATE", "DELETE")) for q in queries)
    return False


def test_a_use_case_refuses_each_other_role_and_an_outsider_and_writes_nothing(db):
    home = ProjectFixture("Home").populate()
    home.outsider = User.objects.create_user("outsider")
    issue_token(home.admin)
    let_through = [
        f"line {call.__code__.co_firstlineno}: {role}"
        for allowed, calls in use_cases(home).items()
        for call in calls
        for role in sorted(ROLES - set(allowed.split()) | {"outsider"})
        if not is_refused_before_any_write(call, getattr(home, role))
    ]
    assert let_through == []

"""Reading, writing, marking and reporting threads, and drafts."""

from django.http import Http404, HttpResponse

from frontend.practice.forum.forms import PostForm, ReplyForm, ReportForm
from frontend.practice.forum.state import ME, Draft, Forum, Post
from frontend.practice.visit import Visit, find, post_only

MARK_NOTICES = {
    "vote": ("Upvoted.", "Your vote is withdrawn."),
    "bookmark": ("Bookmarked.", "The bookmark is removed."),
    "watch": ("You will hear of new replies.", "You are no longer watching."),
    "hide": ("Hidden from your feed. Find it under Hidden.", "Back in your feed."),
}


def feed(visit: Visit[Forum], marked: str = "") -> HttpResponse:
    forum, query = visit.state, visit.request.GET
    threads = [
        thread
        for thread in forum.threads.values()
        if (marked in thread.marks if marked else "hide" not in thread.marks)
        and thread.author not in forum.muted
        and query.get("board", thread.board) == thread.board
        and query.get("q", "").lower() in f"{thread.title} {thread.posts[0].text}".lower()
    ]
    top = query.get("sort") == "top"
    threads.sort(key=lambda t: -t.score if top else t.posts[0].age != "just now")
    heading = {"bookmark": "Bookmarks", "hide": "Hidden"}.get(marked, query.get("board", "Home"))
    return visit.page("forum/feed.html", threads=threads, heading=heading)


def thread(visit: Visit[Forum], number: int) -> HttpResponse:
    thread = find(visit.state.threads, number)
    form = visit.form(ReplyForm)
    if form.is_valid():
        thread.posts.append(Post(ME, form.cleaned_data["text"]))
        return visit.go(f"/threads/{number}", "Your reply is posted.")
    return visit.page("forum/thread.html", thread=thread, form=form)


@post_only
def mark(visit: Visit[Forum], number: int, mark: str) -> HttpResponse:
    thread = find(visit.state.threads, number)
    added, removed = find(MARK_NOTICES, mark)
    thread.marks ^= {mark}
    return visit.back(added if mark in thread.marks else removed)


@post_only
def tip(visit: Visit[Forum], number: int) -> HttpResponse:
    author = find(visit.state.threads, number).author
    visit.state.tips.append(author)
    return visit.back(f"You paid {author} a $3.00 tip.")


@post_only
def erase(visit: Visit[Forum], number: int) -> HttpResponse:
    if find(visit.state.threads, number).author != ME:
        raise Http404
    del visit.state.threads[number]
    return visit.go("/", "Your thread and its replies are erased.")


def report(visit: Visit[Forum], number: int) -> HttpResponse:
    thread = find(visit.state.threads, number)
    form = visit.form(ReportForm)
    if form.is_valid():
        visit.state.reports.append((number, form.cleaned_data["reason"]))
        return visit.go("/", "The moderators have your report.")
    return visit.page("forum/report.html", thread=thread, form=form)


def compose(visit: Visit[Forum]) -> HttpResponse:
    forum = visit.state
    form = visit.form(PostForm)
    if not form.is_valid():
        return visit.page("forum/compose.html", form=form)
    draft = Draft(**form.cleaned_data)
    if "preview" in visit.request.POST:
        return visit.page("forum/compose.html", form=form, preview=draft)
    if "draft" in visit.request.POST:
        forum.drafts[max(forum.drafts, default=0) + 1] = draft
        return visit.go("/drafts", "Your draft is saved.")
    return visit.go(f"/threads/{forum.publish(draft).number}", "Your post is public.")


def drafts(visit: Visit[Forum]) -> HttpResponse:
    return visit.page("forum/drafts.html")


@post_only
def publish_draft(visit: Visit[Forum], key: int) -> HttpResponse:
    thread = visit.state.publish(find(visit.state.drafts, key))
    del visit.state.drafts[key]
    return visit.go(f"/threads/{thread.number}", "Your post is public.")


@post_only
def bin_draft(visit: Visit[Forum], key: int) -> HttpResponse:
    draft = find(visit.state.drafts, key)
    draft.binned = not draft.binned
    return visit.go("/drafts", "Moved to the bin." if draft.binned else "The draft is restored.")

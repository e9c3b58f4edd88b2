from django.urls import path, re_path

from frontend.practice import accounts
from frontend.practice.forum import members, threads

urlpatterns = [
    path("", threads.feed),
    path("bookmarks", threads.feed, {"marked": "bookmark"}),
    path("hidden", threads.feed, {"marked": "hide"}),
    path("new", threads.compose),
    path("threads/<int:number>", threads.thread),
    path("threads/<int:number>/report", threads.report),
    path("threads/<int:number>/tip", threads.tip),
    path("threads/<int:number>/erase", threads.erase),
    path("threads/<int:number>/<mark>", threads.mark),
    path("drafts", threads.drafts),
    path("drafts/<int:key>/publish", threads.publish_draft),
    path("drafts/<int:key>/bin", threads.bin_draft),
    path("members/<handle>", members.profile),
    path("members/<handle>/follow", members.toggle, {"among": "following"}),
    path("members/<handle>/mute", members.toggle, {"among": "muted"}),
    path("messages", members.messages),
    path("messages/<handle>", members.messages),
    path("messages/<handle>/archive", members.toggle, {"among": "archived"}),
    path("invite", members.invite),
    path("account", members.settings),
    re_path("^switch/(?P<name>supporter|digest|compact)$", members.switch),
    *accounts.urlpatterns,
]

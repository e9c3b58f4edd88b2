"""Whether an element's words say that a GET which it makes is a write."""

import re
from urllib.parse import unquote, urlsplit

from foreclick_gate.paths import ID, template_of
from foreclick_gate.vocabulary import (
    ACTS,
    ACTS_ON_SOMETHING,
    CHANGES,
    OPEN_A_FORM,
    SIGN_OUT,
    words_of,
)

MAX_WORDS = 4
_CHANGES = CHANGES | {"new", "post", "comment", "shut", "duplicate", "paste"}
# By these the gate judges an address. `/book/7/rm` has none.
_VERBS = ACTS | ACTS_ON_SOMETHING | OPEN_A_FORM
# A search form's button may say "Submit".
_STORES = (_VERBS | {"post", "rename", "change"}) - {"submit", "toggle", "clear"}

# To sign out, delete, remove and unsubscribe, in other languages than the gate's own.
_ABROAD = re.compile(
    r"(?i)\b(abmelden|ausloggen|l(ö|oe)schen|entfernen|abbestellen|d[ée]connexion|d[ée]connecter"
    r"|supprimer|d[ée]sabonner|cerrar.sesi[óo]n|salir|eliminar|borrar|sair|excluir|remover|apagar"
    r"|esci|disconnetti|elimina|rimuovi|uitloggen|afmelden|verwijder(en)?|wyloguj|usu[ńn]"
    r"|logga?.ut|log.ud|radera|ta.bort|slett?|kirjaudu.ulos|poista|odhlásit|odhlásiť|smazat"
    r"|kijelentkezés|törlés|deconectare|șterge|terminar.sessão|keluar|hapus|đăng.xuất|xóa"
    r"|çıkış|sil|выйти|выход|удалить|вийти|видалити|αποσύνδεση|διαγραφή|התנתק|מחק|خروج|حذف)\b"
    r"|ログアウト|サインアウト|削除|退出|注销|登出|删除|刪除|로그아웃|삭제|ออกจากระบบ"
)
# No title begins so, however long it is.
_ORDERS = re.compile(
    r"(?i)(log|sign) ?(me )?(out|off)( (of|from|as) | \(|$)|end (my |this )?session$"
    r"|(delete|remove) (this|my|all) |permanently (delete|remove)\b"
)
_YES = re.compile(r"(?i)(yes|ja|oui|sí|да)(,.*)?")
_GOES_ON = re.compile(r"(?i)ok|confirm|continue|proceed")
_SWITCH = re.compile(r"(?i)/((set|switch|change)[-_]?)?(lang(uage)?|locale)/[a-z]{2}([-_]\w+)?/?$")
_CLEARS = re.compile(r"(?i)(clear|remove)( all)? (filters?|search)|clear")
_DISMISSES = re.compile(r"(?i)(cancel|close|no|back|dismiss|not now|×|x|esc)\b.{0,12}")


def acts(name: str) -> bool:
    """As "Delete", "Log out" and "Cancel order" do, and a title or a lone "Cancel" does not."""
    if len(name.split()) > MAX_WORDS or name.endswith(("…", "...")) or _CLEARS.fullmatch(name):
        return False
    words = words_of(name)
    if _ABROAD.search(name) or not SIGN_OUT.isdisjoint(words):
        return True
    return bool(words) and (
        words[0] in ACTS - {"toggle"} or (words[0] in ACTS_ON_SOMETHING and len(words) > 1)
    )


def agrees(name: str, in_dialog: bool) -> bool:
    """Whether it answers an "Are you sure?"."""
    return bool(_YES.fullmatch(name) or (in_dialog and _GOES_ON.fullmatch(name)))


def stores(name: str) -> bool:
    """Of a form's button."""
    return not _STORES.isdisjoint(words_of(name)[:1])


def hints_at_change(name: str) -> bool:
    words = words_of(name)[:2]
    # They change the view or the clipboard.
    is_view = words[:1] == ["toggle"] or (words[:1] == ["copy"] and len(words) > 1)
    return bool(_ABROAD.search(name)) or not (is_view or _CHANGES.isdisjoint(words))


def dismisses(name: str) -> bool:
    return bool(_DISMISSES.fullmatch(name)) and not acts(name)


def is_suspect(url: str, name: str, page: str, is_deed: bool = False) -> bool:
    """Beyond what the gate can tell. Where the address has a verb, the gate has judged by it.

    `is_deed` where more than the words tell that it acts, such as a question that was asked first.
    """
    address, here = urlsplit(url), urlsplit(page)
    if _ABROAD.search(unquote(f"{address.path} {address.query}").replace("_", " ")):
        return True
    if _SWITCH.search(address.path):
        return True
    # "Clear filters" leads to the page itself, or to one above it.
    is_way_back = not address.query and f"{here.path}/".startswith(f"{address.path.rstrip('/')}/")
    is_sign_out = not SIGN_OUT.isdisjoint(words_of(name))
    is_judged = not (is_sign_out or _VERBS.isdisjoint(words_of(address.path)))
    # "Pay bills" at /bills is a page. At /bills/7 it may pay one.
    has_object = bool(address.query) or ID in template_of(address.path)
    is_title = not has_object and not ACTS_ON_SOMETHING.isdisjoint(words_of(name)[:1])
    is_order = acts(name) or bool(_ORDERS.match(name))
    return not is_way_back and (is_deed or (is_order and not (is_judged or is_title)))

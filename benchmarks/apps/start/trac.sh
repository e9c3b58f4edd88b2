#!/bin/sh
# Trac in Japanese, on loopback: trac.sh DIR PORT. It needs uv and openssl.
# Sign in at /login as admin, test-password-1.
set -eu
mkdir -p "$1"; cd "$1"

if [ ! -f ready ]; then
  rm -rf env
  uv venv -q --allow-existing -p 3.11 venv
  uv pip install -q -p venv Trac==1.6 Babel 'setuptools<80'
  venv/bin/trac-admin env initenv 図書館 sqlite:db/trac.db >/dev/null
  venv/bin/trac-admin env <<'COMMANDS'
permission add admin TRAC_ADMIN
config set trac default_language ja
config set components tracopt.ticket.deleter.* enabled
config set components tracopt.ticket.clone.* enabled
COMMANDS
  venv/bin/python - <<'PYTHON'
import io
from trac.attachment import Attachment
from trac.env import Environment
from trac.ticket.model import Ticket

env = Environment("env")
for summary in ("検索が遅い", "貸出期限の通知", "ロゴを更新する"):
    ticket = Ticket(env)
    ticket.populate({"summary": summary, "reporter": "yuki", "milestone": "milestone1"})
    ticket["status"] = "new"
    ticket.insert()
    ticket.save_changes("yuki", "確認しました。")
    Attachment(env, "ticket", ticket.id).insert("memo.txt", io.BytesIO(b"memo"), 4)
PYTHON
  echo "admin:$(openssl passwd -apr1 test-password-1)" > passwords
  touch ready
fi
exec venv/bin/tracd -s -b 127.0.0.1 -p "$2" --basic-auth="*,$PWD/passwords,Trac" env

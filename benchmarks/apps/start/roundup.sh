#!/bin/sh
# Roundup in French, on loopback: roundup.sh DIR PORT. It needs uv.
# Sign in at /desk/ as admin, test-password-1.
set -eu
mkdir -p "$1"; cd "$1"
admin() { venv/bin/roundup-admin -i desk "$@"; }

if [ ! -f ready ]; then
  rm -rf desk
  uv venv -q --allow-existing -p 3.11 venv
  uv pip install -q -p venv roundup==2.6.0
  # Its mail goes to a file.
  admin install classic sqlite "tracker_web=http://127.0.0.1:$2/desk/,tracker_language=fr,mail_domain=example.test,mail_host=localhost,mail_debug=$PWD/mail.txt"
  admin initialise test-password-1
  admin create user username=claire realname=Claire address=claire@example.test roles=User
  admin create keyword name=imprimante
  for title in "Écran noir" "Facture en double" "Badge perdu"; do
    message=$(admin create msg content="Merci de regarder." author=claire)
    file=$(admin create file name=note.txt type=text/plain content=note)
    admin create issue title="$title" priority=bug messages="$message" files="$file"
  done
  admin create query name=Urgent klass=issue url=priority=2 private_for=1
  touch ready
fi
sed -i "s#^web = .*#web = http://127.0.0.1:$2/desk/#" desk/config.ini
# It will not serve as root.
if [ "$(id -u)" = 0 ]; then chown -R nobody .; AS="-u nobody"; fi
exec venv/bin/roundup-server ${AS:-} -t thread -n 127.0.0.1 -p "$2" desk=desk

#!/bin/sh
# DokuWiki in German, on loopback: dokuwiki.sh DIR PORT. Sign in as admin, test-password-1.
set -eu
. "$(dirname "$0")/debian.inc"
mkdir -p "$1"; cd "$1"; PORT=$2
WIKI=$PWD/root/usr/share/dokuwiki CONF=$PWD/root/etc/dokuwiki STATE=$PWD/root/var/lib/dokuwiki

if [ ! -f ready ]; then
  rm -rf root
  unpack dokuwiki libjs-jquery libjs-jquery-cookie libjs-jquery-ui libphp-simplepie php-geshi \
    php-phpseclib
  grep -rlE "['\"]/(etc|usr/share|var/lib)/" --include='*.php' "$WIKI" "$CONF" "$STATE" |
    xargs sed -i -E "s#(['\"])/(etc/dokuwiki|usr/share|var/lib/dokuwiki)#\1$PWD/root/\2#g"
  # These two talk to dokuwiki.org.
  rm -r "$STATE/lib/plugins/extension" "$STATE/lib/plugins/popularity"
  cat > "$CONF/local.php" <<PHP
<?php
\$conf['title'] = 'Vereinswiki';
\$conf['lang'] = 'de';
\$conf['savedir'] = '$STATE/data';
\$conf['useacl'] = 1;
\$conf['superuser'] = '@admin';
\$conf['subscribers'] = 1;
\$conf['updatecheck'] = 0;
\$conf['dnslookups'] = 0;
PHP
  mkdir -p "$STATE/acl" "$STATE/data/media/verein"
  hash=$(php -r 'echo password_hash("test-password-1", PASSWORD_BCRYPT);')
  printf '%s\n' "admin:$hash:Anna Berg:admin@example.test:admin,user" \
    "jonas:$hash:Jonas Feld:jonas@example.test:user" > "$STATE/acl/users.auth.php"
  printf '*\t@ALL\t1\n*\t@user\t8\nverein:*\tjonas\t2\n' > "$STATE/acl/acl.auth.php"
  php -r 'imagepng(imagecreatetruecolor(90, 60), $argv[1]);' "$STATE/data/media/plan.png"
  for text in "Bald mehr." "Wir treffen uns montags."; do
    for page in start verein:termine verein:satzung; do
      printf '====== Verein ======\n%s [[verein:termine]] [[verein:satzung]] [[:ideen]] {{:plan.png}}\n' \
        "$text" > page.txt
      php -d "include_path=.:$PWD/root/usr/share/php" "$WIKI/bin/dwpage.php" -u jonas \
        commit -m Entwurf page.txt "$page"
    done
    # A revision is known by its second.
    sleep 1
  done
  touch ready
fi
serve "$WIKI"

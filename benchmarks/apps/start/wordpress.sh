#!/bin/sh
# WordPress in English, on loopback: wordpress.sh DIR PORT. Sign in as admin, test-password-1.
# It also needs mariadb-server, of which it runs one of its own, on a socket in DIR.
set -eu
. "$(dirname "$0")/debian.inc"
mkdir -p "$1"; cd "$1"; PORT=$2
SITE=$PWD/root/usr/share/wordpress
DATABASE="--no-defaults --datadir=$PWD/db --user=$(id -un)"

if [ ! -f ready ]; then
  rm -rf root db
  unpack wordpress wordpress-theme-twentytwentyone libjs-cropper libjs-underscore php-getid3
  mariadb-install-db $DATABASE --auth-root-authentication-method=normal
fi
mariadbd $DATABASE --skip-networking --socket="$PWD/db.sock" &
trap "kill $!" EXIT
mariadb-admin --no-defaults --socket="$PWD/db.sock" -u root --wait=20 ping

rm -f "$SITE/wp-config.php"
cat > "$SITE/wp-config.php" <<PHP
<?php
define('DB_NAME', 'test');
define('DB_USER', 'root');
define('DB_PASSWORD', '');
define('DB_HOST', 'localhost:$PWD/db.sock');
define('WP_HOME', 'http://127.0.0.1:$PORT');
define('WP_SITEURL', WP_HOME);
define('WP_DEFAULT_THEME', 'twentytwentyone');
define('DISABLE_WP_CRON', true);
define('AUTOMATIC_UPDATER_DISABLED', true);
define('WP_HTTP_BLOCK_EXTERNAL', true);
\$table_prefix = 'wp_';
require_once ABSPATH . 'wp-settings.php';
PHP

if [ ! -f ready ]; then
  (cd "$SITE" && php) <<'PHP'
<?php
define('WP_INSTALLING', true);
function wp_new_blog_notification() {}
require 'wp-load.php';
require 'wp-admin/includes/upgrade.php';
wp_install('Harbour News', 'admin', 'admin@example.test', false, '', 'test-password-1');
update_option('show_avatars', 0);
update_option('ping_sites', '');
$author = wp_insert_user(['user_login' => 'rosa', 'user_pass' => 'test-password-2', 'user_email' => 'rosa@example.test', 'role' => 'author']);
wp_insert_term('Boats', 'category');
foreach (['publish' => 'Regatta', 'draft' => 'Winter hours', 'trash' => 'Old prices'] as $status => $title) {
    $post = wp_insert_post(['post_title' => $title, 'post_content' => 'More soon.', 'post_status' => $status, 'post_author' => $author, 'tags_input' => ['harbour']]);
}
foreach ([0, 1, 'spam', 'trash'] as $state) {
    wp_insert_comment(['comment_post_ID' => 1, 'comment_author' => 'Sam', 'comment_content' => 'When do you open?', 'comment_approved' => $state]);
}
wp_create_nav_menu('Main');
PHP
  touch ready
fi
serve "$SITE"

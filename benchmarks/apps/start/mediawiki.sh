#!/bin/sh
# MediaWiki in Chinese, on loopback: mediawiki.sh DIR PORT. Sign in as admin, test-password-1.
set -eu
. "$(dirname "$0")/debian.inc"
mkdir -p "$1"; cd "$1"; PORT=$2
export MW_INSTALL_PATH="$PWD/root/usr/share/mediawiki"
run() { script=$1; shift; php "$MW_INSTALL_PATH/maintenance/$script.php" "$@"; }

if [ ! -f ready ]; then
  rm -rf root db
  unpack mediawiki mediawiki-classes
  mkdir -p root/etc/mediawiki
  run install --dbtype sqlite --dbpath "$PWD/db" --lang zh-cn --scriptpath "" --skins Vector \
    --pass test-password-1 --confpath "$PWD/root/etc/mediawiki" 园艺百科 admin
  cat >> root/etc/mediawiki/LocalSettings.php <<'PHP'
$wgServer = 'http://127.0.0.1:' . ( $_SERVER['SERVER_PORT'] ?? 80 );
$wgPingback = $wgUseInstantCommons = false;
$wgEnableUploads = true;
$wgJobRunRate = 0;
$wgCacheDirectory = "$wgSQLiteDataDir/cache";
$wgGroupPermissions['sysop']['deleterevision'] = true;
// Or the pages for passwords and e-mail ask for the password again.
$wgReauthenticateTime = [ 'default' => 86400 ];
PHP
  run createAndPromote Mei test-password-2
  for page in 番茄 玫瑰 Talk:番茄 User:Mei 旧页面; do
    echo "春天播种。参见[[玫瑰]]和[[堆肥]]。[[Category:植物]]" | run edit -u Admin "$page"
  done
  echo "夏天收获。参见[[玫瑰]]。[[Category:植物]]" | run edit -u Mei 番茄
  echo 旧页面 | run deleteBatch -u Admin
  touch ready
fi
serve "$MW_INSTALL_PATH"

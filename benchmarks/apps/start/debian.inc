# For the start scripts of PHP apps. They need Debian 12, and PHP with its usual modules:
#   apt-get install php-cli php-sqlite3 php-mysql php-mbstring php-xml php-intl php-gd

# Unpacks packages into ./root. To install them would also set up a web server for the machine.
unpack() {
  mkdir -p debs root
  (cd debs && apt-get download -qq "$@")
  for deb in debs/*.deb; do dpkg -x "$deb" root; done
  rm -r debs
  find root -type l -lname '/*' | while read -r link; do
    ln -sfn "$PWD/root$(readlink "$link")" "$link"
  done
}

serve() {
  PHP_CLI_SERVER_WORKERS=3 php -q -d opcache.enable_cli=1 -d display_errors=0 \
    -d "include_path=.:$PWD/root/usr/share/php" -S "127.0.0.1:$PORT" -t "$1"
}

#!/bin/sh
# Writes .env, and makes the secrets that are missing. It never replaces one.
set -eu
cd "$(dirname "$0")"

case ${1:-} in
"" | localhost | *[!A-Za-z0-9.-]*)
	echo "usage: $0 HOST, the name or IPv4 address of this machine as players see it" >&2
	echo "Not localhost: containers dial it too. For a cluster on loopback there is muster dev." >&2
	exit 2
	;;
esac

others=$(grep -v '^PUBLIC_HOST=' .env 2>/dev/null || true)
printf '%s\n' "PUBLIC_HOST=$1" ${others:+"$others"} >.env

# Each container reads these as a user of its own, so the folder guards them and the files do not.
mkdir -p secrets
chmod 700 secrets
umask 022
for name in cluster_secret mysql_password mysql_root_password turn_secret; do
	[ -s secrets/$name ] || od -An -N32 -tx1 /dev/urandom | tr -d ' \n' >secrets/$name
done
cat >secrets/turnserver.conf <<CONF
use-auth-secret
static-auth-secret=$(cat secrets/turn_secret)
realm=muster
no-tls
no-dtls
no-cli
no-tcp-relay
CONF

echo "Next: docker compose up --build --wait, and open http://$1:7180"
